/* origin.h: what a browser's and a proxy's headers tell of where a request comes from. */
#ifndef DS_CONSOLE_ORIGIN_H
#define DS_CONSOLE_ORIGIN_H

#include "console/http/request.h"

extern bool ds_is_cross_origin(const Request *request);

/* Whether it has the header that our pages send, which no other origin can add without our leave. */
extern bool ds_is_from_pages(const Request *request);

/* Whether the client uses TLS, to us or to a proxy in front. */
extern bool ds_is_secure(const Request *request);

#endif
