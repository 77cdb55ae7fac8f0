/* pages.c: a browser asks each time whether its copy is current, so a new console shows at once. */
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#include "core/embed.h"
#include "console/http/pages.h"

typedef struct Page
{
    const char *path;
    const char *content_type;
    const char *text;
    char etag[20];
} Page;

#ifdef DS_PAGES
DS_EMBED(ds_page_index, DS_PAGES "/index.html");
DS_EMBED(ds_page_script, DS_PAGES "/console.js");
DS_EMBED(ds_page_style, DS_PAGES "/console.css");
DS_EMBED(ds_page_icon, DS_PAGES "/icon.svg");

static Page pages[] = {
    {"/", "text/html; charset=utf-8", ds_page_index},
    {"/console.js", "text/javascript; charset=utf-8", ds_page_script},
    {"/console.css", "text/css; charset=utf-8", ds_page_style},
    {"/icon.svg", "image/svg+xml", ds_page_icon},
    {0},
};
#else
static Page pages[] = {
    {"/", "text/plain; charset=utf-8",
     "This dsched console was built without Node.js, so its pages were left out.\n"
     "The API works: api/v1/openapi.json describes it.\n"},
    {0},
};
#endif

void
ds_set_up_pages(void)
{
    for (Page *page = pages; page->path != NULL; page++)
    {
        unsigned char digest[SHA256_DIGEST_LENGTH];
        unsigned long long prefix;

        SHA256((const unsigned char *) page->text, strlen(page->text), digest);
        memcpy(&prefix, digest, sizeof prefix);
        (void) snprintf(page->etag, sizeof page->etag, "\"%016llx\"", prefix);
    }
}

Reply
ds_answer_page(Request *request)
{
    const char *held = ds_header(request, MHD_HTTP_HEADER_IF_NONE_MATCH);
    const Page *page = pages;

    while (page->path != NULL && strcmp(page->path, request->path) != 0)
        page++;
    if (page->path == NULL)
        return ds_reply_error(404, "42704", "/api/v1/openapi.json lists the routes.", "there is nothing at %s",
                              request->path);
    if (!ds_is_read(request))
        return ds_refuse_method(request, "GET, HEAD");
    request->etag = page->etag;

    /* libmicrohttpd leaves out the body of a 304, and needs it for the right Content-Length. */
    return ds_reply_text(held != NULL && strstr(held, page->etag) != NULL ? 304 : 200, page->content_type, page->text);
}
