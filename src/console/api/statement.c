/*
 * statement.c: writes an operation's SQL.  Its values are literals, not parameters, so that the text shown is the text
 * run.  Whatever the visitor wrote is either a checked integer or boolean, or goes through ds_quote().
 */
#include <stdlib.h>
#include <string.h>

#include "console/api/arguments.h"
#include "console/api/failure.h"
#include "console/api/iso_time.h"
#include "console/api/statement.h"
#include "console/api/values.h"

/* Casts in the session's zone, as "dsched run --at" does.  AT TIME ZONE would take CET for the fixed abbreviation. */
static const char *const select_times_with_offsets =
    "WITH zone AS MATERIALIZED ("
    "    SELECT set_config('TimeZone', time_zone, true) FROM dsched.processes WHERE process = $1) "
    "SELECT json_agg(given::timestamptz ORDER BY place) "
    "FROM zone, unnest($2::text[]) WITH ORDINALITY AS times (given, place)";

static bool
is_given(const json_t *arguments, const char *name)
{
    return name != NULL && json_object_get(arguments, name) != NULL;
}

static const char *
choose_variant(const Variant *variants, const json_t *arguments, Reply *refusal)
{
    const Variant *chosen = NULL;
    int touched = 0;
    Text choices = {0};

    for (const Variant *variant = variants; variant->function != NULL; variant++)
    {
        const char *first = variant->parameters[0];
        const char *second = variant->parameters[1];

        touched += is_given(arguments, first) || is_given(arguments, second);
        if (is_given(arguments, first) && (second == NULL || is_given(arguments, second)))
            chosen = variant;
        ds_append_item(&choices, "; ", first);
        if (second != NULL)
            ds_append_item(&choices, " and ", second);
    }
    if (touched != 1 || chosen == NULL)
    {
        *refusal = ds_reply_error(400, SQLSTATE_INVALID_PARAMETER_VALUE, NULL,
                                  "request body must have exactly one of: %s", choices.data);
        chosen = NULL;
    }
    free(choices.data);
    return chosen != NULL ? chosen->function : NULL;
}

static bool
lacks_offset(const json_t *times)
{
    if (json_is_string(times))
        return ds_time_form(json_string_value(times)) != TIME_WITH_OFFSET;
    for (size_t i = 0; i < json_array_size(times); i++)
        if (lacks_offset(json_array_get(times, i)))
            return true;
    return false;
}

/* Takes a time or a list of them, and returns a new one of the same kind. */
static json_t *
with_offsets(json_t *times, const char *process, Database *database, Reply *refusal)
{
    json_t *list = json_is_array(times) ? json_incref(times) : json_pack("[O]", times);
    char *array = ds_value_as_text(list);
    PGresult *result = ds_query(database, select_times_with_offsets, 2, (const char *[]){process, array});
    json_t *placed = NULL;

    json_decref(list);
    if (PQresultStatus(result) != PGRES_TUPLES_OK)
        *refusal = ds_reply_failure(result);
    else if (PQgetisnull(result, 0, 0))
        *refusal =
            ds_reply_error(404, SQLSTATE_UNDEFINED_OBJECT, NULL, "process \"" EXCERPT "\" does not exist", process);
    else
    {
        list = json_loads(PQgetvalue(result, 0, 0), 0, NULL);
        placed = json_incref(json_is_array(times) ? list : json_array_get(list, 0));
        json_decref(list);
    }
    PQclear(result);
    free(array);
    return placed;
}

/* A run that is named twice must not be retried twice. */
static json_t *
distinct_ids(const json_t *ids)
{
    json_t *distinct = json_array();

    for (size_t i = 0; i < json_array_size(ids); i++)
    {
        size_t first = 0;

        while (!json_equal(json_array_get(ids, first), json_array_get(ids, i)))
            first++;
        if (first == i)
            json_array_append(distinct, json_array_get(ids, i));
    }
    return distinct;
}

static bool
append_literal(Text *sql, const json_t *value, Database *database, Reply *refusal)
{
    char *text = ds_value_as_text(value);
    bool is_bare = json_is_integer(value) || json_is_boolean(value);
    char *quoted = is_bare ? NULL : ds_quote(database, text);
    bool is_written = is_bare || quoted != NULL;

    if (is_written)
        ds_append(sql, is_bare ? text : quoted + (*quoted == ' ')); /* libpq puts a space before E'' */
    else
        *refusal =
            ds_reply_error(400, SQLSTATE_INVALID_TEXT_REPRESENTATION, NULL, "request has text that is not UTF-8");
    PQfreemem(quoted);
    free(text);
    return is_written;
}

static bool
append_argument(Text *sql, const Parameter *parameter, const json_t *arguments, Database *database, Reply *refusal)
{
    json_t *given = json_object_get(arguments, parameter->name);
    json_t *value = ds_item_type(parameter->type) == PARAMETER_TIME && lacks_offset(given)
                        ? with_offsets(given, ds_shown_process(arguments), database, refusal)
                        : json_incref(given);
    bool is_written = value != NULL && append_literal(sql, value, database, refusal);

    json_decref(value);
    return is_written;
}

static void
append_runs(Text *sql, const json_t *ids)
{
    json_t *distinct = distinct_ids(ids);
    char *array = ds_value_as_text(distinct);

    ds_append_format(sql, " FROM unnest('%s'::bigint[]) AS run_id", array);
    free(array);
    json_decref(distinct);
}

bool
ds_write_statement(const Route *route, const json_t *arguments, Database *database, Text *sql, Reply *refusal)
{
    const Operation *operation = route->operation;
    const char *function =
        operation->variants != NULL ? choose_variant(operation->variants, arguments, refusal) : operation->function;

    if (function == NULL)
        return false;
    ds_append_format(sql, "SELECT %sdsched.%s(", operation->kind == OPERATION_PLAN ? "* FROM " : "", function);
    if (operation->kind == OPERATION_EACH_RUN)
        ds_append(sql, "run_id");
    else if (!append_argument(sql, &route->parameters[0], arguments, database, refusal))
        return false;

    for (int i = 1; i < ds_count_parameters(route); i++)
    {
        if (!is_given(arguments, route->parameters[i].name))
            continue;
        ds_append_format(sql, ", %s => ", route->parameters[i].name);
        if (!append_argument(sql, &route->parameters[i], arguments, database, refusal))
            return false;
    }
    ds_append(sql, ")");
    if (operation->kind == OPERATION_EACH_RUN)
        append_runs(sql, json_object_get(arguments, route->parameters[0].name));
    return true;
}
