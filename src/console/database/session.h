/* session.h: the beginning and end of a Database. */
#ifndef DS_CONSOLE_SESSION_H
#define DS_CONSOLE_SESSION_H

#include "console/common/reply.h"
#include "console/database/database.h"

/*
 * Takes over the connection, and checks that its role can use dsched.  Returns NULL and sets the refusal if not.  The
 * client's socket is only watched, to see the visitor leave.
 */
extern Database *ds_begin_session(PGconn *connection, int client_socket, int statement_timeout_s, Reply *refusal);

extern void ds_end_session(Database *database);

/* The same words for every cause, which only the log tells. */
extern Reply ds_reply_unavailable(void);

#endif
