/* values.c: the types of parameters.  Whatever its source, a value is JSON by the time that it is checked. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "console/api/failure.h"
#include "console/api/iso_time.h"
#include "console/api/text.h"
#include "console/api/values.h"

#define TIME_HINT "Write a time like 2025-01-15T02:00:00+08:00. In a query string, write the plus sign as %2B."
#define DAY_HINT "Write a day like 2025-01-15."

static const struct
{
    ParameterType item;
    const char *noun;
    const char *hint;
} types[] = {
    [PARAMETER_TEXT] = {PARAMETER_TEXT, "a string"},
    [PARAMETER_INTEGER] = {PARAMETER_INTEGER, "an integer"},
    [PARAMETER_BOOLEAN] = {PARAMETER_BOOLEAN, "true or false"},
    [PARAMETER_DATE] = {PARAMETER_DATE, "a day", DAY_HINT},
    [PARAMETER_TIME] = {PARAMETER_TIME, "a time", TIME_HINT},
    [PARAMETER_OBJECT] = {PARAMETER_OBJECT, "an object"},
    [PARAMETER_TEXTS] = {PARAMETER_TEXT, "a list of strings"},
    [PARAMETER_INTEGERS] = {PARAMETER_INTEGER, "a list of integers"},
    [PARAMETER_DATES] = {PARAMETER_DATE, "a list of days", DAY_HINT},
    [PARAMETER_TIMES] = {PARAMETER_TIME, "a list of times", TIME_HINT},
};

ParameterType
ds_item_type(ParameterType type)
{
    return types[type].item;
}

bool
ds_is_list(ParameterType type)
{
    return types[type].item != type;
}

static json_t *
integer_from_text(const char *text)
{
    char *end;

    errno = 0;

    long long value = strtoll(text, &end, 10);
    bool is_plain = text[strspn(text, "-0123456789")] == '\0';

    return is_plain && errno == 0 && end != text && *end == '\0' ? json_integer(value) : json_string(text);
}

static json_t *
list_from_text(ParameterType item_type, const char *text)
{
    json_t *list = json_array();
    Text copy = {0};

    ds_append(&copy, text);
    for (char *rest = copy.data; rest != NULL;)
        json_array_append_new(list, ds_value_from_text(item_type, strsep(&rest, ",")));
    free(copy.data);
    return list;
}

json_t *
ds_value_from_text(ParameterType type, const char *text)
{
    if (ds_is_list(type))
        return list_from_text(ds_item_type(type), text);
    if (type == PARAMETER_INTEGER)
        return integer_from_text(text);
    if (type == PARAMETER_BOOLEAN && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0))
        return json_boolean(strcasecmp(text, "true") == 0);
    return json_string(text);
}

static bool
has_type(const json_t *value, ParameterType type)
{
    switch (type)
    {
        case PARAMETER_TEXT:
            return json_is_string(value);
        case PARAMETER_INTEGER:
            return json_is_integer(value);
        case PARAMETER_BOOLEAN:
            return json_is_boolean(value);
        case PARAMETER_DATE:
            return json_is_string(value) && ds_time_form(json_string_value(value)) == TIME_DAY;
        case PARAMETER_TIME:
            return json_is_string(value) && ds_time_form(json_string_value(value)) != TIME_INVALID;
        case PARAMETER_OBJECT:
            return json_is_object(value);
        default:
            return json_is_array(value);
    }
}

static bool
check_type(const Parameter *parameter, ParameterType type, const json_t *value, Reply *refusal)
{
    if (has_type(value, type))
        return true;

    char *scalar = json_is_object(value) || json_is_array(value)
                       ? NULL
                       : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    const char *shown = scalar != NULL ? scalar : json_is_array(value) ? "a list" : "an object";

    *refusal = ds_reply_error(400, SQLSTATE_INVALID_PARAMETER_VALUE, types[type].hint,
                              "%sparameter \"%s\" must be %s, not " EXCERPT,
                              type == parameter->type ? "" : "each item of ", parameter->name, types[type].noun, shown);
    free(scalar);
    return false;
}

static bool
check_bounds(const Parameter *parameter, const json_t *value, Reply *refusal)
{
    bool is_list = json_is_array(value);
    long long measure = is_list ? (long long) json_array_size(value) : json_integer_value(value);

    if (parameter->maximum == 0 || (measure >= parameter->minimum && measure <= parameter->maximum))
        return true;
    *refusal = ds_reply_error(400, SQLSTATE_INVALID_PARAMETER_VALUE, NULL,
                              is_list ? "parameter \"%s\" must have between %lld and %lld items, not %lld"
                                      : "parameter \"%s\" must be between %lld and %lld, not %lld",
                              parameter->name, parameter->minimum, parameter->maximum, measure);
    return false;
}

bool
ds_check_value(const Parameter *parameter, const json_t *value, Reply *refusal)
{
    if (!check_type(parameter, parameter->type, value, refusal) || !check_bounds(parameter, value, refusal))
        return false;
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!check_type(parameter, ds_item_type(parameter->type), json_array_get(value, i), refusal))
            return false;
    return true;
}

/* People read the SQL, so an item has quotes only where it needs them. */
static void
append_array_item(Text *text, const char *item)
{
    if (*item != '\0' && strpbrk(item, "{},\"\\ \t\n\r\v\f") == NULL && strcasecmp(item, "NULL") != 0)
    {
        ds_append(text, item);
        return;
    }
    ds_append(text, "\"");
    for (; *item != '\0'; item++)
    {
        if (*item == '"' || *item == '\\')
            ds_append(text, "\\");
        ds_append_bytes(text, item, 1);
    }
    ds_append(text, "\"");
}

static void
append_array(Text *text, const json_t *list)
{
    ds_append(text, "{");
    for (size_t i = 0; i < json_array_size(list); i++)
    {
        char *item = ds_value_as_text(json_array_get(list, i));

        ds_append(text, i > 0 ? "," : "");
        append_array_item(text, item);
        free(item);
    }
    ds_append(text, "}");
}

char *
ds_value_as_text(const json_t *value)
{
    Text text = {0};

    if (json_is_array(value))
        append_array(&text, value);
    else if (json_is_integer(value))
        ds_append_format(&text, "%lld", json_integer_value(value));
    else if (json_is_boolean(value))
        ds_append(&text, json_is_true(value) ? "true" : "false");
    else
        ds_append(&text, json_string_value(value));
    return text.data;
}
