/* schemas.h: the types of answers, as JSON Schema. */
#ifndef DS_CONSOLE_SCHEMAS_H
#define DS_CONSOLE_SCHEMAS_H

#include <jansson.h>

/* The named types, for an OpenAPI document's components.schemas. */
extern json_t *ds_named_schemas(void);

/* A type such as Run or Page<Run>, with references to the named ones. */
extern json_t *ds_schema_of(const char *type);

#endif
