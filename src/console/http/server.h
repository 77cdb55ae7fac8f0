/* server.h: the HTTP server, with a thread for each connection. */
#ifndef DS_CONSOLE_SERVER_H
#define DS_CONSOLE_SERVER_H

#include "core/address.h"

typedef struct ServerOptions
{
    Address address;
    const char *tls_certificate_path; /* NULL for plain HTTP */
    const char *tls_key_path;
    int session_lifetime_s;
    int client_timeout_s;
    int read_timeout_s;
} ServerOptions;

/* Prints its address, and returns after SIGTERM or SIGINT.  Ends the program if it cannot start. */
extern void ds_serve(const ServerOptions *options);

#endif
