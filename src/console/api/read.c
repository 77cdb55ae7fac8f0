/* read.c: runs a route's query.  The server makes the body, and the console passes it on unread. */
#include <stdlib.h>
#include <string.h>

#include "console/api/arguments.h"
#include "console/api/failure.h"
#include "console/api/read.h"
#include "console/api/text.h"
#include "console/api/values.h"

/* The parameters that name a thing, each before what it is a part of. */
static const struct
{
    const char *parameter;
    const char *noun;
} things[] = {
    {"attempt", "attempt"}, {"task", "task"},  {"version", "version"},
    {"process", "process"}, {"run_id", "run"}, {"backfill_id", "backfill"},
};

/* As in: task "load" of run 42 does not exist. */
static Reply
reply_not_found(const json_t *arguments)
{
    Text sought = {0};

    for (size_t i = 0; i < sizeof things / sizeof things[0]; i++)
    {
        const json_t *value = json_object_get(arguments, things[i].parameter);

        if (value == NULL)
            continue;
        ds_append_item(&sought, " of ", things[i].noun);
        if (json_is_integer(value))
            ds_append_format(&sought, " %lld", json_integer_value(value));
        else
            ds_append_format(&sought, " \"" EXCERPT "\"", json_string_value(value));
    }

    Reply reply = ds_reply_error(404, SQLSTATE_UNDEFINED_OBJECT, NULL, "%s does not exist",
                                 sought.data != NULL ? sought.data : "what was asked for");

    free(sought.data);
    return reply;
}

Reply
ds_answer_read(const Route *route, const json_t *arguments, Database *database)
{
    int count = ds_count_parameters(route);
    char *given[DS_MAX_PARAMETERS] = {0};
    const char *values[DS_MAX_PARAMETERS] = {0};
    Reply reply;

    for (int i = 0; i < count; i++)
    {
        const json_t *value = json_object_get(arguments, route->parameters[i].name);

        given[i] = value != NULL ? ds_value_as_text(value) : NULL;
        values[i] = value != NULL ? given[i] : route->parameters[i].fallback;
        if (value != NULL && strcmp(route->parameters[i].name, "process") == 0)
            values[i] = ds_shown_process(arguments);
    }

    PGresult *result = ds_query(database, route->query, count, values);

    if (PQresultStatus(result) != PGRES_TUPLES_OK)
        reply = ds_reply_failure(result);
    else if (PQntuples(result) == 0 || PQgetisnull(result, 0, 0))
        reply = reply_not_found(arguments);
    else
        reply = ds_reply_text(200, route->content_type != NULL ? route->content_type : "application/json",
                              PQgetvalue(result, 0, 0));
    PQclear(result);
    for (int i = 0; i < count; i++)
        free(given[i]);
    return reply;
}
