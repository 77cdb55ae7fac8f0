/* response.h: a reply, as HTTP. */
#ifndef DS_CONSOLE_RESPONSE_H
#define DS_CONSOLE_RESPONSE_H

#include "console/http/request.h"

/* Queues the request's reply, which must last until the request is complete. */
extern enum MHD_Result ds_respond(Request *request);

#endif
