/* body.c: one pass over a body bounds it and sets the visitor's objects aside.  Then Jansson judges its syntax. */
#include <stdlib.h>
#include <string.h>

#include "console/api/body.h"
#include "console/api/failure.h"
#include "console/api/text.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define DIGITS "0123456789"
#define JSON_HINT "Send JSON in UTF-8."

#define MAX_DEPTH 200      /* a document takes two levels for each of its 32 of AND and OR */
#define MAX_VALUES 1000000 /* Jansson spends up to 250 bytes on one */
#define MAX_EXPONENT 400   /* enough for a double; jsonb prints every digit of 1e100000 */

typedef struct Scan
{
    const char *text;
    char *copy;       /* for Jansson, with the visitor's numbers blanked */
    int object_depth; /* at which an object is the visitor's */
    json_t *object_texts;
} Scan;

static size_t
string_length(const char *start)
{
    const char *next = start + 1;

    for (; *next != '"'; next++)
        if (*next == '\0' || (*next == '\\' && *++next == '\0'))
            return next - start;
    return next + 1 - start;
}

static bool
skip_digits(const char **cursor)
{
    size_t count = strspn(*cursor, DIGITS);

    *cursor += count;
    return count > 0;
}

static bool
is_number(const char *start, size_t length, long *exponent)
{
    const char *next = start + (*start == '-');

    if (*next == '0')
        next++;
    else if (!skip_digits(&next))
        return false;
    if (*next == '.')
    {
        next++;
        if (!skip_digits(&next))
            return false;
    }
    if (*next == 'e' || *next == 'E')
    {
        *exponent = strtol(++next, NULL, 10);
        next += *next == '+' || *next == '-';
        if (!skip_digits(&next))
            return false;
    }
    return next == start + length;
}

static void
blank_number(char *number, size_t length)
{
    memset(number, ' ', length);
    *number = '0';
}

static bool
refuse_excess(Reply *refusal, const char *what, int limit, const char *hint)
{
    *refusal = ds_reply_error(400, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, hint, "request body exceeds the limit of %d %s",
                              limit, what);
    return false;
}

/* Leaves what is malformed for Jansson to report. */
static bool
scan_text(const Scan *scan, Reply *refusal)
{
    const char *object = NULL;
    int depth = 0;
    int values = 0;

    for (const char *next = scan->text; *next != '\0';)
    {
        size_t length = 1;
        long exponent = 0;

        if (*next == '"')
            length = string_length(next);
        else if (*next == '{' || *next == '[')
        {
            values++;
            if (++depth == scan->object_depth && *next == '{')
                object = next;
        }
        else if ((*next == '}' || *next == ']') && depth-- == scan->object_depth && object != NULL)
        {
            json_array_append_new(scan->object_texts, json_stringn_nocheck(object, next + 1 - object));
            object = NULL;
        }
        else if (*next == ',')
            values++;
        else if (object != NULL && strchr("-" DIGITS, *next) != NULL)
        {
            length = strspn(next, "+-.eE" DIGITS);
            if (is_number(next, length, &exponent))
                blank_number(scan->copy + (next - scan->text), length);
        }
        if (depth > MAX_DEPTH)
            return refuse_excess(refusal, "levels of nesting", MAX_DEPTH, NULL);
        if (values > MAX_VALUES)
            return refuse_excess(refusal, "values", MAX_VALUES, "\"dsched import\" takes larger documents.");
        if (exponent > MAX_EXPONENT || exponent < -MAX_EXPONENT)
            return refuse_excess(refusal, "on a number's exponent", MAX_EXPONENT, NULL);
        next += length;
    }
    return true;
}

static Reply
reply_malformed(const json_error_t *error)
{
    enum json_error_code code = json_error_code(error);
    bool has_nul = code == json_error_null_character || code == json_error_null_byte_in_key;

    return ds_reply_error(400, SQLSTATE_INVALID_TEXT_REPRESENTATION, JSON_HINT,
                          "request body is invalid at line %d, column %d: %s", error->line, error->column,
                          has_nul                           ? "text cannot hold \\u0000"
                          : code == json_error_invalid_utf8 ? "text is not UTF-8"
                                                            : error->text);
}

bool
ds_read_body(const ApiRequest *request, bool is_document, Body *body, Reply *refusal)
{
    const char *text = request->body_length > 0 ? request->body : "{}";
    json_error_t error;
    Text copy = {0};

    *body = (Body){.object_texts = json_array()};
    if (memchr(text, '\0', request->body_length) != NULL)
    {
        *refusal = ds_reply_error(400, SQLSTATE_INVALID_TEXT_REPRESENTATION, JSON_HINT, "request body has a NUL byte");
        return false;
    }
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);

    ds_append(&copy, text);
    if (scan_text(&(Scan){text, copy.data, is_document ? 1 : 2, body->object_texts}, refusal))
    {
        body->members = json_loads(copy.data, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
        if (body->members == NULL)
            *refusal = reply_malformed(&error);
        else if (!json_is_object(body->members))
            *refusal = ds_reply_error(400, SQLSTATE_INVALID_PARAMETER_VALUE, NULL, "request body must be an object");
    }
    free(copy.data);
    return json_is_object(body->members);
}

void
ds_free_body(Body *body)
{
    json_decref(body->members);
    json_decref(body->object_texts);
}
