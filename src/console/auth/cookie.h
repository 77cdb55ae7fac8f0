/* cookie.h: a login that the browser keeps, so that the console keeps none. */
#ifndef DS_CONSOLE_COOKIE_H
#define DS_CONSOLE_COOKIE_H

#include <stdbool.h>

#include "console/database/connect.h"

typedef struct CookieName
{
    char text[sizeof "dsched_session_01234567"];
} CookieName;

/* Call it once, before there are threads.  The path may be NULL. */
extern void ds_set_up_cookies(const char *key_path);

/* A browser sends a host's cookies to all its ports, so each console needs its own.  The Host header may be NULL. */
extern CookieName ds_name_cookie(const char *host);

/* The caller frees the value. */
extern char *ds_seal_cookie(const Credentials *credentials, int lifetime_s);

/* False if it has expired, or was not sealed under this key for this database. */
extern bool ds_open_cookie(const char *value, Credentials *credentials);

#endif
