/* dispatch.h: which part of the console answers a request. */
#ifndef DS_CONSOLE_DISPATCH_H
#define DS_CONSOLE_DISPATCH_H

#include "console/http/request.h"

/* Judges the headers, before any of the body is kept.  Returns a refusal, or a reply with no status. */
extern Reply ds_screen_request(Request *request);

/* For a whole request that has passed that. */
extern Reply ds_answer_request(Request *request);

#endif
