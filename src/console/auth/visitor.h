/* visitor.h: who is asking, and their way into the database.  A refusal with no status means that all is well. */
#ifndef DS_CONSOLE_VISITOR_H
#define DS_CONSOLE_VISITOR_H

#include <netinet/in.h>

#include "console/common/quota.h"
#include "console/common/reply.h"
#include "console/database/connect.h"
#include "console/database/database.h"

typedef struct Visitor
{
    int socket;
    char address[INET6_ADDRSTRLEN];
    char network[INET6_ADDRSTRLEN]; /* what one client can be taken to control */
    Credentials credentials;
    int lockout_s; /* set with a 429 */
    Share share;
    Database *database;
} Visitor;

/* Call it once, before there are threads. */
extern void ds_set_up_visitors(int max_connections);

/* For credentials that came from no cookie.  Until they pass, the visitor takes nothing from the role's quotas. */
extern Reply ds_verify_visitor(Visitor *visitor);

/* Sets the database.  The server checks the password each time. */
extern Reply ds_admit_visitor(Visitor *visitor, int statement_timeout_s);

/* Follows ds_admit_visitor(), whatever that returned. */
extern void ds_dismiss_visitor(Visitor *visitor);

#endif
