/* origin.c: a page on another site can set none of these headers, and any other client only misleads itself. */
#include <string.h>
#include <strings.h>

#include "console/http/origin.h"

static bool
starts_with(const char *text, const char *prefix)
{
    return text != NULL && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* Each proxy may add to a list of hosts, and the first is the browser's. */
static bool
names_host(const char *origin, const char *hosts)
{
    const char *separator = strstr(origin, "://");

    if (separator == NULL || hosts == NULL)
        return false;

    const char *host = separator + strlen("://");

    return strlen(host) == strcspn(hosts, ", ") && starts_with(hosts, host);
}

/* The browser's own verdict holds whatever a proxy does to Host, but it gives one only over TLS and on loopback. */
bool
ds_is_cross_origin(const Request *request)
{
    const char *site = ds_header(request, "Sec-Fetch-Site");
    const char *origin = ds_header(request, "Origin");

    if (site != NULL)
        return strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
    return origin != NULL && !names_host(origin, ds_header(request, "Host")) &&
           !names_host(origin, ds_header(request, "X-Forwarded-Host"));
}

bool
ds_is_from_pages(const Request *request)
{
    const char *sender = ds_header(request, "X-Requested-With");

    return sender != NULL && strcmp(sender, "dsched") == 0;
}

bool
ds_is_secure(const Request *request)
{
    const char *forwarded = ds_header(request, "Forwarded");

    return request->options->tls_certificate_path != NULL || starts_with(ds_header(request, "Origin"), "https:") ||
           starts_with(ds_header(request, "X-Forwarded-Proto"), "https") ||
           (forwarded != NULL && strcasestr(forwarded, "proto=https") != NULL);
}
