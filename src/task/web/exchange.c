/* exchange.c: libcurl, within bounds of time and size. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/http_syntax.h"
#include "task/task.h"
#include "task/web/exchange.h"
#include "task/web/text.h"

#define CONNECT_TIMEOUT_S 30L

typedef struct Download
{
    FILE *stream;
    size_t length;
    bool is_too_long;
} Download;

CURL *
ds_open_transfer(const char *url, const char *protocols, const char *ca_file, long timeout_s)
{
    CURL *transfer = curl_easy_init();

    if (transfer == NULL || curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, protocols) != CURLE_OK)
        ds_fail("could not start libcurl with the protocols %s", protocols);
    curl_easy_setopt(transfer, CURLOPT_URL, url);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT, timeout_s);
    curl_easy_setopt(transfer, CURLOPT_TCP_KEEPALIVE, 1L);
    if (ca_file != NULL)
    {
        curl_easy_setopt(transfer, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
    }
    return transfer;
}

const char *
ds_perform_transfer(CURL *transfer)
{
    static char error[CURL_ERROR_SIZE];

    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, error);

    CURLcode code = curl_easy_perform(transfer);

    if (code == CURLE_OK)
        return NULL;
    return error[0] != '\0' ? error : curl_easy_strerror(code);
}

char *
ds_url_part(const char *url, CURLUPart part)
{
    CURLU *parsed = curl_url();
    char *text = NULL;

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, part, &text, CURLU_DEFAULT_PORT);
    curl_url_cleanup(parsed);
    return text;
}

/* It gets the body after decompression, so a small download cannot swell past the limit. */
static size_t
receive(char *data, size_t size, size_t count, void *context)
{
    Download *download = context;

    download->length += count;
    download->is_too_long = download->length > (size_t) MAX_RESPONSE_MB * 1024 * 1024;
    return download->is_too_long ? 0 : fwrite(data, size, count, download->stream);
}

static struct curl_slist *
header_lines(json_t *headers)
{
    struct curl_slist *lines = curl_slist_append(NULL, "Expect:");
    const char *name;
    json_t *member;

    json_object_foreach(headers, name, member)
    {
        const char *value = json_string_value(member);

        if (!ds_is_http_token(name) || value == NULL || !ds_is_header_value(value))
            ds_fail("a header has a name or a value that HTTP does not allow");

        /* To libcurl, "Name:" removes a header and "Name;" sends an empty one. */
        char *line = value[strspn(value, " \t")] == '\0' ? ds_text("%s;", name) : ds_text("%s: %s", name, value);

        lines = curl_slist_append(lines, line);
        free(line);
    }
    return lines;
}

static void
set_method(CURL *transfer, const char *method, const char *body)
{
    /* Some servers refuse these with no Content-Length. */
    if (body == NULL && (strcmp(method, "POST") == 0 || strcmp(method, "PUT") == 0 || strcmp(method, "PATCH") == 0))
        body = "";
    if (body != NULL)
        curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, body);
    if (strcmp(method, "HEAD") == 0)
        curl_easy_setopt(transfer, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(transfer, CURLOPT_CUSTOMREQUEST, method);
}

WebResponse
ds_exchange(const WebRequest *request)
{
    CURL *transfer = ds_open_transfer(request->url, "http,https", request->ca_file, request->timeout_s);
    struct curl_slist *headers = header_lines(request->headers);
    char *body = NULL;
    size_t length = 0;
    Download download = {open_memstream(&body, &length)};
    const char *location = NULL;

    set_method(transfer, request->method, request->body);
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(transfer, CURLOPT_USERAGENT, "dsched/" DS_VERSION);
    curl_easy_setopt(transfer, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(transfer, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, &download);

    WebResponse response = {.error = ds_perform_transfer(transfer)};

    fclose(download.stream);
    if (download.is_too_long)
        response.error = ds_text("the response is longer than %d MB", MAX_RESPONSE_MB);
    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &response.status);
    curl_easy_getinfo(transfer, CURLINFO_REDIRECT_URL, &location);
    response.location = location != NULL ? strdup(location) : NULL;
    response.text = ds_mended(body, length);
    free(body);
    curl_slist_free_all(headers);
    curl_easy_cleanup(transfer);
    return response;
}
