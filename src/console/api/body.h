/* body.h: a request's JSON. */
#ifndef DS_CONSOLE_BODY_H
#define DS_CONSOLE_BODY_H

#include <stdbool.h>

#include "console/api/api.h"

/*
 * The visitor's own objects, which are parameters and documents, go to the server as the text that was sent, since
 * Jansson would round 12345678901234567890 and 0.10.  In "members" their numbers are all 0.
 */
typedef struct Body
{
    json_t *members;
    json_t *object_texts; /* of a document, its own; otherwise of each member that is an object, in order */
} Body;

/* The caller frees the body, even after a refusal. */
extern bool ds_read_body(const ApiRequest *request, bool is_document, Body *body, Reply *refusal);
extern void ds_free_body(Body *body);

#endif
