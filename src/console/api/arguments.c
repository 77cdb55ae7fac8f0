/* arguments.c: gathers a request's arguments, and refuses any that its route does not know. */
#include <stdlib.h>
#include <string.h>

#include "console/api/arguments.h"
#include "console/api/body.h"
#include "console/api/failure.h"
#include "console/api/path.h"
#include "console/api/values.h"

#define DEFAULT_PROJECT "default/"

typedef enum Source
{
    FROM_PATH,
    FROM_QUERY,
    FROM_BODY,
} Source;

/* The parameters that one part of a request may set. */
typedef struct Accepted
{
    const char *noun;
    const Parameter *parameters[DS_MAX_PARAMETERS];
    int count;
} Accepted;

static Accepted
accepted_from(const Route *route, Source source)
{
    Accepted accepted = {.noun = source == FROM_BODY ? "body key" : "query parameter"};

    if (route->operation != NULL && source == FROM_QUERY)
    {
        accepted.parameters[accepted.count++] = &ds_preview_parameter;
        return accepted;
    }
    for (int i = 0; i < ds_count_parameters(route); i++)
        if (ds_is_in_path(route, &route->parameters[i]) == (source == FROM_PATH))
            accepted.parameters[accepted.count++] = &route->parameters[i];
    return accepted;
}

static const Parameter *
find_parameter(const Accepted *accepted, const char *name, Reply *refusal)
{
    Text hint = {0};

    for (int i = 0; i < accepted->count; i++)
        if (strcmp(accepted->parameters[i]->name, name) == 0)
            return accepted->parameters[i];

    for (int i = 0; i < accepted->count; i++)
        ds_append_format(&hint, "%s%s", i == 0 ? "Valid ones are: " : ", ", accepted->parameters[i]->name);
    ds_append(&hint, accepted->count > 0 ? "." : "This route takes none.");
    *refusal = ds_reply_error(400, SQLSTATE_INVALID_PARAMETER_VALUE, hint.data, "unknown %s \"" EXCERPT "\"",
                              accepted->noun, name);
    free(hint.data);
    return NULL;
}

static bool
take_texts(const Route *route, Source source, const json_t *texts, json_t *arguments, Reply *refusal)
{
    Accepted accepted = accepted_from(route, source);
    const char *name;
    json_t *text;

    json_object_foreach((json_t *) texts, name, text)
    {
        const Parameter *parameter = find_parameter(&accepted, name, refusal);

        if (parameter == NULL)
            return false;

        json_t *value = ds_value_from_text(parameter->type, json_string_value(text));

        json_object_set_new(arguments, name, value);
        if (!ds_check_value(parameter, value, refusal))
            return false;
    }
    return true;
}

static bool
take_members(const Route *route, const Body *body, json_t *arguments, Reply *refusal)
{
    Accepted accepted = accepted_from(route, FROM_BODY);
    size_t objects = 0;
    const char *name;
    json_t *value;

    json_object_foreach(body->members, name, value)
    {
        const Parameter *parameter = find_parameter(&accepted, name, refusal);

        if (parameter == NULL)
            return false;
        if (json_is_null(value))
            continue;
        if (!ds_check_value(parameter, value, refusal))
            return false;
        json_object_set(arguments, name, json_is_object(value) ? json_array_get(body->object_texts, objects++) : value);
    }
    return true;
}

static bool
take_body(const Route *route, const ApiRequest *request, json_t *arguments, Reply *refusal)
{
    bool is_document = route->operation->kind == OPERATION_IMPORT;
    Body body;
    bool is_valid = ds_read_body(request, is_document, &body, refusal);

    if (is_valid && is_document)
    {
        json_object_set(arguments, route->parameters[0].name, json_array_get(body.object_texts, 0));
        json_object_set(arguments, "process", json_object_get(body.members, "process"));
    }
    else if (is_valid)
        is_valid = take_members(route, &body, arguments, refusal);
    ds_free_body(&body);
    return is_valid;
}

static bool
check_required(const Route *route, const json_t *arguments, Reply *refusal)
{
    for (int i = 0; i < ds_count_parameters(route); i++)
    {
        const Parameter *parameter = &route->parameters[i];

        if (parameter->is_required && json_object_get(arguments, parameter->name) == NULL)
        {
            *refusal = ds_reply_error(400, SQLSTATE_INVALID_PARAMETER_VALUE, parameter->description,
                                      "parameter \"%s\" is required", parameter->name);
            return false;
        }
    }
    return true;
}

bool
ds_read_arguments(const Route *route, const ApiRequest *request, json_t *arguments, Reply *refusal)
{
    json_t *segments = json_object();
    bool is_valid = ds_read_path(route->path, request->path, segments, refusal) &&
                    take_texts(route, FROM_PATH, segments, arguments, refusal) &&
                    take_texts(route, FROM_QUERY, request->query, arguments, refusal) &&
                    (route->operation == NULL || take_body(route, request, arguments, refusal)) &&
                    check_required(route, arguments, refusal);

    json_decref(segments);
    return is_valid;
}

const char *
ds_shown_process(const json_t *arguments)
{
    const char *name = json_string_value(json_object_get(arguments, "process"));
    size_t length = strlen(DEFAULT_PROJECT);

    return strncmp(name, DEFAULT_PROJECT, length) == 0 && strchr(name + length, '/') == NULL ? name + length : name;
}
