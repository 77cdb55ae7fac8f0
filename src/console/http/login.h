/* login.h: Basic, the cookie, and /api/v1/session. */
#ifndef DS_CONSOLE_LOGIN_H
#define DS_CONSOLE_LOGIN_H

#include "console/http/request.h"

/* Learns from the headers who the visitor is.  Returns a refusal, or a reply with no status. */
extern Reply ds_identify(Request *request);

extern Reply ds_answer_session(Request *request);

#endif
