/* api.c: finds the route that a request means. */
#include <limits.h>
#include <string.h>

#include "console/api/arguments.h"
#include "console/api/failure.h"
#include "console/api/operation.h"
#include "console/api/path.h"
#include "console/api/read.h"

/* Of the patterns that fit, the one with the fewest names: /runs/retry is not /runs/{run_id}. */
static const char *
find_pattern(const char *path)
{
    const char *pattern = NULL;
    int fewest = INT_MAX;

    for (const Route *const *table = ds_route_tables; *table != NULL; table++)
        for (const Route *route = *table; route->path != NULL; route++)
        {
            int names = ds_match_path(route->path, path);

            if (names >= 0 && names < fewest)
            {
                pattern = route->path;
                fewest = names;
            }
        }
    return pattern;
}

static const Route *
find_route(const char *method, const char *pattern)
{
    for (const Route *const *table = ds_route_tables; *table != NULL; table++)
        for (const Route *route = *table; route->path != NULL; route++)
            if (strcmp(route->path, pattern) == 0 && strcmp(route->method, method) == 0)
                return route;
    return NULL;
}

static Reply
reply_no_route(const char *path)
{
    return ds_reply_error(404, SQLSTATE_UNDEFINED_OBJECT,
                          path[strlen(path) - 1] == '/'
                              ? "/api/v1/openapi.json lists the routes. None ends with a slash."
                              : "/api/v1/openapi.json lists the routes. In a process's name, write the slash as %2F.",
                          "route \"" EXCERPT "\" does not exist", path);
}

static Reply
reply_wrong_method(const char *method, const char *pattern)
{
    Reply reply = ds_reply_error(405, "0A000", NULL, "method " EXCERPT " is not allowed for %s", method, pattern);
    Text allowed = {0};

    if (find_route("GET", pattern) != NULL)
        ds_append(&allowed, "GET, HEAD");
    if (find_route("POST", pattern) != NULL)
        ds_append_item(&allowed, ", ", "POST");
    reply.allow = allowed.data;
    return reply;
}

Reply
ds_api_answer(const ApiRequest *request, Database *database)
{
    const char *pattern = find_pattern(request->path);

    if (pattern == NULL)
        return reply_no_route(request->path);

    const Route *route = find_route(request->method, pattern);

    if (route == NULL)
        return reply_wrong_method(request->method, pattern);

    json_t *arguments = json_object();
    Reply reply;

    if (ds_read_arguments(route, request, arguments, &reply))
        reply = (route->operation != NULL ? ds_answer_operation : ds_answer_read)(route, arguments, database);
    json_decref(arguments);
    return reply;
}
