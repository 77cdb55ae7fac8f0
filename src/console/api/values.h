/* values.h: one parameter's value, checked against its type and spelled for PostgreSQL. */
#ifndef DS_CONSOLE_VALUES_H
#define DS_CONSOLE_VALUES_H

#include "console/api/route.h"

extern bool ds_is_list(ParameterType type);

/* Of a list's items; any other type is its own. */
extern ParameterType ds_item_type(ParameterType type);

/* What a path or a query string means by this text.  One that does not fit the type stays a string. */
extern json_t *ds_value_from_text(ParameterType type, const char *text);

extern bool ds_check_value(const Parameter *parameter, const json_t *value, Reply *refusal);

/* A checked value as PostgreSQL's input functions take it, which the caller frees. */
extern char *ds_value_as_text(const json_t *value);

#endif
