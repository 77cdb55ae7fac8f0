/* login.c: the ways in which a request names its visitor. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console/auth/cookie.h"
#include "console/auth/credentials.h"
#include "console/common/support.h"
#include "console/http/login.h"
#include "console/http/origin.h"

#define LOGIN_HINT "Send a role and its password by HTTP Basic, or POST them to /api/v1/session."

static CookieName
cookie_name(const Request *request)
{
    return ds_name_cookie(ds_header(request, MHD_HTTP_HEADER_HOST));
}

static const char *
cookie_of(const Request *request)
{
    CookieName name = cookie_name(request);

    return MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, name.text);
}

/* With no Path, the browser sends it to the API alone, under whatever prefix a proxy gives us. */
static void
set_cookie(Request *request, const char *value, int lifetime_s)
{
    CookieName name = cookie_name(request);

    if (asprintf(&request->set_cookie, "%s=%s; Max-Age=%d; HttpOnly; SameSite=Strict%s", name.text, value, lifetime_s,
                 ds_is_secure(request) ? "; Secure" : "") < 0)
        ds_allocated(NULL);
}

static Reply
refuse_bare_cookie(void)
{
    return ds_reply_error(403, "42501", NULL, "a change that is made with a cookie needs \"X-Requested-With: dsched\"");
}

/* The problem is what was wrong with the form of the credentials, if anything. */
static Reply
verify(Request *request, const char *problem)
{
    return problem != NULL ? ds_reply_error(401, "28000", NULL, "%s", problem) : ds_verify_visitor(&request->visitor);
}

static Reply
identify_by_cookie(Request *request)
{
    const char *cookie = cookie_of(request);

    if (cookie == NULL)
        return ds_reply_error(401, "28000", LOGIN_HINT, "not logged in");
    if (!ds_open_cookie(cookie, &request->visitor.credentials))
        return ds_reply_error(401, "28000", "Log in again.", "the session has ended");
    return ds_is_read(request) || ds_is_from_pages(request) ? (Reply){0} : refuse_bare_cookie();
}

/*
 * A browser that was once given Basic credentials, say for /metrics, adds them unasked, and they may be another role's.
 * The pages mark their requests, but their links cannot, and are known only by the cookie.
 */
static bool
is_meant_for_cookie(const Request *request)
{
    const char *cookie = cookie_of(request);
    Credentials unused;

    return ds_is_from_pages(request) || (cookie != NULL && ds_open_cookie(cookie, &unused));
}

Reply
ds_identify(Request *request)
{
    const char *authorization = ds_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    Reply refusal = authorization != NULL && !is_meant_for_cookie(request)
                        ? verify(request, ds_read_basic(authorization, &request->visitor.credentials))
                        : identify_by_cookie(request);

    request->is_identified = refusal.status == 0;
    return refusal;
}

static Reply
describe_session(Request *request)
{
    Reply refusal = ds_admit_visitor(&request->visitor, request->options->read_timeout_s);

    ds_dismiss_visitor(&request->visitor);
    if (refusal.status != 0)
        return refusal;

    char *user = ds_valid_utf8(request->visitor.credentials.user);
    char *database = ds_valid_utf8(ds_database_name());
    json_t *session = json_pack("{ss ss ss}", "user", user, "database", database, "version", DS_VERSION);

    free(user);
    free(database);
    return ds_reply_json(200, session);
}

/* Jansson's own complaint might quote the password. */
static Reply
verify_body(Request *request)
{
    json_t *body = json_loadb(request->body, request->body_length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    const char *user;
    const char *password;
    size_t user_length;
    size_t password_length;
    Reply refusal;

    if (json_unpack(body, "{s:s%, s:s% !}", "user", &user, &user_length, "password", &password, &password_length) != 0)
        refusal = ds_reply_error(400, "22023", NULL,
                                 "the body must be a JSON object with only the strings \"user\" and \"password\"");
    else
        refusal = verify(
            request, ds_fill_credentials(&request->visitor.credentials, user, user_length, password, password_length));
    json_decref(body);
    return refusal;
}

static Reply
log_in(Request *request)
{
    Reply reply = verify_body(request);

    if (reply.status == 0)
        reply = describe_session(request);
    if (reply.status == 200)
    {
        char *value = ds_seal_cookie(&request->visitor.credentials, request->options->session_lifetime_s);

        set_cookie(request, value, request->options->session_lifetime_s);
        free(value);
    }
    return reply;
}

static Reply
log_out(Request *request)
{
    if (cookie_of(request) != NULL && !ds_is_from_pages(request))
        return refuse_bare_cookie();
    set_cookie(request, "", 0);
    return (Reply){.status = 204};
}

Reply
ds_answer_session(Request *request)
{
    if (strcmp(request->method, "POST") == 0)
        return log_in(request);
    if (strcmp(request->method, "DELETE") == 0)
        return log_out(request);
    if (!ds_is_read(request))
        return ds_refuse_method(request, "GET, HEAD, POST, DELETE");

    Reply refusal = ds_identify(request);

    return refusal.status != 0 ? refusal : describe_session(request);
}
