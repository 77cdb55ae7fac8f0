/* api.h: /api/v1 and /metrics, for a visitor who has logged in.  It knows nothing of sockets or cookies. */
#ifndef DS_CONSOLE_API_H
#define DS_CONSOLE_API_H

#include "console/common/reply.h"
#include "console/database/database.h"

typedef struct ApiRequest
{
    const char *method;
    const char *path;    /* as it was sent, since a name in it may hold an encoded slash */
    const json_t *query; /* an object of decoded strings */
    const char *body;    /* ends with a NUL, and is empty if none was sent */
    size_t body_length;
} ApiRequest;

/* Several threads call this at once. */
extern Reply ds_api_answer(const ApiRequest *request, Database *database);

/* The OpenAPI document, which takes no login. */
extern Reply ds_api_description(void);

#endif
