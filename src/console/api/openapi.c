/* openapi.c: the OpenAPI document.  openapi_base.json has what no route's row says, and the rows add the rest. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "console/api/schemas.h"
#include "console/api/values.h"
#include "core/embed.h"

#define JSON "application/json"

DS_EMBED(ds_openapi_base_json, "src/console/api/openapi_base.json");

/* A time is no Instant, since it may lack an offset. */
static const char *const type_names[] = {
    [PARAMETER_TEXT] = "string", [PARAMETER_INTEGER] = "integer", [PARAMETER_BOOLEAN] = "boolean",
    [PARAMETER_DATE] = "Day",    [PARAMETER_TIME] = "string",     [PARAMETER_OBJECT] = "JsonObject",
};

static json_t *
schema_of_parameter(const Parameter *parameter)
{
    bool is_list = ds_is_list(parameter->type);
    json_t *schema = ds_schema_of(type_names[ds_item_type(parameter->type)]);

    if (is_list)
        schema = json_pack("{s:s, s:o}", "type", "array", "items", schema);
    if (parameter->maximum != 0)
    {
        json_object_set_new(schema, is_list ? "minItems" : "minimum", json_integer(parameter->minimum));
        json_object_set_new(schema, is_list ? "maxItems" : "maximum", json_integer(parameter->maximum));
    }
    if (parameter->fallback != NULL)
        json_object_set_new(schema, "default", ds_value_from_text(parameter->type, parameter->fallback));
    return schema;
}

static json_t *
describe_parameter(const Parameter *parameter, bool is_in_path)
{
    json_t *description = json_pack("{s:s, s:s, s:s*, s:b, s:o}", "name", parameter->name, "in",
                                    is_in_path ? "path" : "query", "description", parameter->description, "required",
                                    is_in_path || parameter->is_required, "schema", schema_of_parameter(parameter));

    if (ds_is_list(parameter->type))
        json_object_set_new(description, "explode", json_false());
    return description;
}

static json_t *
describe_parameters(const Route *route)
{
    json_t *parameters = json_array();

    for (int i = 0; i < ds_count_parameters(route); i++)
    {
        bool is_in_path = ds_is_in_path(route, &route->parameters[i]);

        if (is_in_path || route->operation == NULL)
            json_array_append_new(parameters, describe_parameter(&route->parameters[i], is_in_path));
    }
    if (route->operation != NULL)
        json_array_append_new(parameters, describe_parameter(&ds_preview_parameter, false));
    return parameters;
}

static json_t *
content_of(const char *content_type, json_t *schema)
{
    return json_pack("{s%:{s:o}}", content_type, strcspn(content_type, ";"), "schema", schema);
}

static json_t *
describe_document(const Parameter *document)
{
    return json_pack("{s:s, s:b, s:o}", "description", document->description, "required", true, "content",
                     content_of(JSON, schema_of_parameter(document)));
}

static json_t *
describe_body(const Route *route)
{
    json_t *properties = json_object();
    json_t *required = json_array();

    for (int i = 0; i < ds_count_parameters(route); i++)
    {
        const Parameter *parameter = &route->parameters[i];

        if (ds_is_in_path(route, parameter))
            continue;

        json_t *schema = schema_of_parameter(parameter);

        json_object_set_new(schema, "description", json_string(parameter->description));
        json_object_set_new(properties, parameter->name, schema);
        if (parameter->is_required)
            json_array_append_new(required, json_string(parameter->name));
    }
    return json_pack("{s:b, s:o}", "required", json_array_size(required) > 0, "content",
                     content_of(JSON, json_pack("{s:s, s:o, s:o, s:b}", "type", "object", "properties", properties,
                                                "required", required, "additionalProperties", false)));
}

static json_t *
describe_response(const char *description, const char *content_type, json_t *schema)
{
    return json_pack("{s:s, s:o}", "description", description, "content", content_of(content_type, schema));
}

static json_t *
describe_responses(const Route *route)
{
    const Operation *operation = route->operation;
    const char *content_type = route->content_type != NULL ? route->content_type : JSON;
    json_t *schema = ds_schema_of(route->content_type != NULL ? "string" : route->schema);
    json_t *responses = json_pack("{s:{s:s}}", "default", "$ref", "#/components/responses/Failure");

    if (operation != NULL && operation->result != NULL)
    {
        json_t *created = describe_response("Created", JSON, schema);

        json_object_set_new(created, "headers", json_pack("{s:{s:o}}", "Location", "schema", ds_schema_of("string")));
        json_object_set_new(responses, "201", created);
        json_object_set_new(responses, "200", describe_response("A preview", JSON, ds_schema_of("Done")));
        return responses;
    }
    if (operation != NULL && operation->kind == OPERATION_PLAN)
        schema = json_pack("{s:[o, o]}", "anyOf", schema, ds_schema_of("Done"));
    json_object_set_new(responses, "200", describe_response("OK", content_type, schema));
    return responses;
}

static void
add_route(json_t *paths, const Route *route)
{
    json_t *description = json_pack("{s:s, s:s, s:o}", "operationId", route->name, "summary", route->summary,
                                    "parameters", describe_parameters(route));

    if (route->operation != NULL)
        json_object_set_new(description, "requestBody",
                            route->operation->kind == OPERATION_IMPORT ? describe_document(&route->parameters[0])
                                                                       : describe_body(route));
    json_object_set_new(description, "responses", describe_responses(route));
    if (json_object_get(paths, route->path) == NULL)
        json_object_set_new(paths, route->path, json_object());
    json_object_set_new(json_object_get(paths, route->path), route->operation != NULL ? "post" : "get", description);
}

/* Anyone may ask for it, so it is made only once. */
static char *document_text;

static void
make_document(void)
{
    json_t *document = json_loads(ds_openapi_base_json, 0, NULL);

    json_object_set_new(json_object_get(document, "info"), "version", json_string(DS_VERSION));
    json_object_set_new(json_object_get(document, "components"), "schemas", ds_named_schemas());
    for (const Route *const *table = ds_route_tables; *table != NULL; table++)
        for (const Route *route = *table; route->path != NULL; route++)
            add_route(json_object_get(document, "paths"), route);
    document_text = json_dumps(document, JSON_INDENT(2));
    json_decref(document);
}

Reply
ds_api_description(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    (void) pthread_once(&once, make_document);
    return ds_reply_text(200, JSON, document_text);
}
