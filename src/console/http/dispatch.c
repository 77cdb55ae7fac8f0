/* dispatch.c: a few paths take no login.  The rest of /api/v1, and /metrics, go to the API as the visitor. */
#include <string.h>

#include "console/api/api.h"
#include "console/http/dispatch.h"
#include "console/http/login.h"
#include "console/http/origin.h"
#include "console/http/pages.h"

#define API_PREFIX "/api/v1/"

/* Enough for a backfill of a million runs. */
#define CHANGE_TIMEOUT_S 600

typedef Reply (*Handler)(Request *request);

static Reply
answer_health(Request *request)
{
    return ds_is_read(request) ? ds_reply_text(200, "text/plain; charset=utf-8", "ok\n")
                               : ds_refuse_method(request, "GET, HEAD");
}

static Reply
answer_description(Request *request)
{
    return ds_is_read(request) ? ds_api_description() : ds_refuse_method(request, "GET, HEAD");
}

static Reply
answer_from_database(Request *request)
{
    json_t *query;
    Reply reply = ds_read_query(request, &query);
    ApiRequest call = {request->method, request->path, query, request->body, request->body_length};
    int timeout_s = ds_is_read(request) ? request->options->read_timeout_s : CHANGE_TIMEOUT_S;

    if (reply.status == 0)
        reply = ds_admit_visitor(&request->visitor, timeout_s);
    if (reply.status == 0)
        reply = ds_api_answer(&call, request->visitor.database);

    /*
     * While the visitor has a connection, since that bounds those who wait.  A change has happened by now and cannot be
     * refused; its answer is large only if its body was, which has a share already.
     */
    if (ds_is_read(request))
        reply = ds_hold_answer(request, reply);
    ds_dismiss_visitor(&request->visitor);
    json_decref(query);
    return reply;
}

static Handler
find_handler(const char *path)
{
    if (strcmp(path, "/healthz") == 0)
        return answer_health;
    if (strcmp(path, API_PREFIX "openapi.json") == 0)
        return answer_description;
    if (strcmp(path, API_PREFIX "session") == 0)
        return ds_answer_session;
    if (strcmp(path, "/metrics") == 0 || strncmp(path, API_PREFIX, strlen(API_PREFIX)) == 0)
        return answer_from_database;
    return ds_answer_page;
}

Reply
ds_screen_request(Request *request)
{
    Reply refusal = {0};

    if (!ds_is_read(request) && ds_is_cross_origin(request))
        return ds_reply_error(403, "42501", "A proxy must pass on Host, or set X-Forwarded-Host.",
                              "cannot take a change from a page of another origin");
    if (find_handler(request->path) == answer_from_database)
        refusal = ds_identify(request);
    return refusal.status != 0 ? refusal : ds_expect_body(request);
}

Reply
ds_answer_request(Request *request)
{
    return find_handler(request->path)(request);
}
