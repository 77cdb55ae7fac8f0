/* fuzz_console_request.c: the console's own readers of a request agree with Jansson, libc, OpenSSL and each other. */
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "console/api/body.h"
#include "console/api/iso_time.h"
#include "console/api/path.h"
#include "console/auth/credentials.h"
#include "console/common/support.h"
#include "fuzz.h"

#define PATTERN "/processes/{process}/graph"
#define SCHEME "Basic "

/* Jansson may refuse a number for its size, which is why the text is set aside. */
static bool
is_json(const char *text, size_t length)
{
    json_error_t error;
    json_t *value = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    bool is_valid = value != NULL || json_error_code(&error) == json_error_numeric_overflow;

    json_decref(value);
    return is_valid;
}

static void
check_body(const char *text, size_t size, bool is_document)
{
    Reply refusal = {0};
    Body body;

    if (ds_read_body(&(ApiRequest){.body = text, .body_length = size}, is_document, &body, &refusal))
    {
        size_t objects = 0;
        const char *name;
        json_t *value;

        json_object_foreach(body.members, name, value) objects += json_is_object(value);
        assert(json_array_size(body.object_texts) == (is_document ? 1 : objects));
        json_array_foreach(body.object_texts, objects, value)
            assert(is_json(json_string_value(value), json_string_length(value)));
    }
    else
        assert(refusal.status == 400);
    ds_free_body(&body);
    ds_free_reply(&refusal);
}

/* Returns NULL if the path is refused. */
static json_t *
name_in(const char *path)
{
    json_t *segments = json_object();
    Reply refusal = {0};
    bool is_read = ds_match_path(PATTERN, path) == 1 && ds_read_path(PATTERN, path, segments, &refusal);
    json_t *name = is_read ? json_incref(json_object_get(segments, "process")) : NULL;

    ds_free_reply(&refusal);
    json_decref(segments);
    return name;
}

static void
check_path(const char *text)
{
    json_t *name = *text != '\0' ? json_string(text) : NULL;
    Text path = {0};

    json_decref(name_in(text));
    ds_append(&path, "/processes/");
    ds_append_segment(&path, text);
    ds_append(&path, "/graph");

    json_t *decoded = name_in(path.data);

    assert(name == NULL ? decoded == NULL : json_equal(name, decoded));
    json_decref(decoded);
    json_decref(name);
    free(path.data);
}

static void
check_time(const char *text)
{
    struct tm fields;
    TimeForm form = ds_time_form(text);

    if (form == TIME_INVALID)
        return;

    const char *rest = strptime(text, "%F", &fields);

    assert(rest != NULL && (*rest == '\0') == (form == TIME_DAY));
    assert(rest[strspn(rest, "0123456789TtZz :.+-")] == '\0');
}

static void
check_credentials(const char *text, size_t size)
{
    char *header = malloc(sizeof SCHEME + (size + 2) / 3 * 4);
    Credentials read;

    if (ds_read_basic(text, &read) == NULL)
        assert(read.user[0] != '\0' && read.password[0] != '\0');

    EVP_EncodeBlock((unsigned char *) stpcpy(header, SCHEME), (const unsigned char *) text, (int) size);
    if (ds_read_basic(header, &read) == NULL)
    {
        size_t colon = strlen(read.user);

        assert(strlen(text) == size && strncmp(text, read.user, colon) == 0);
        assert(text[colon] == ':' && strcmp(text + colon + 1, read.password) == 0);
    }
    free(header);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = memcpy(calloc(1, size + 1), data, size);
    char *mended = ds_valid_utf8(text);
    json_t *valid = json_string(mended);

    assert(valid != NULL);
    check_body(text, size, false);
    check_body(text, size, true);
    check_path(text);
    check_time(text);
    check_credentials(text, size);
    json_decref(valid);
    free(mended);
    free(text);
    return 0;
}
