/* visitor.c: bounds database connections.  Strangers have a few of their own, and each role a part of the rest. */
#include "console/auth/visitor.h"
#include "console/auth/failures.h"
#include "console/database/session.h"

#define ROLES_TO_FILL_ALL 4

static Quota checks = DS_QUOTA(checks, 4, 2);
static Quota connections = DS_QUOTA(connections, 0, 0);

void
ds_set_up_visitors(int max_connections)
{
    connections.in_all = max_connections;
    connections.for_each = max_connections / ROLES_TO_FILL_ALL;
    ds_set_up_failures();
}

static Reply
refuse_as_busy(const char *what)
{
    return ds_reply_error(503, "53300", "Try again shortly.", "too many %s at once", what);
}

static Reply
refuse_connection(ConnectOutcome outcome)
{
    switch (outcome)
    {
        case CONNECT_OK:
            return (Reply){0};
        case CONNECT_REFUSED:
            return ds_reply_error(401, "28P01", "The role needs a password, and pg_hba.conf must ask for it.",
                                  "wrong user or password");
        case CONNECT_FORBIDDEN:
            return ds_reply_error(403, "42501", "An administrator can GRANT CONNECT on it.",
                                  "permission denied for database \"%s\"", ds_database_name());
        default:
            return ds_reply_unavailable();
    }
}

static Reply
check_password(const Visitor *visitor, Turn *turn)
{
    Share share;
    PGconn *connection = NULL;

    if (!ds_take_share(&checks, visitor->network, &share))
        return refuse_as_busy("logins");

    ConnectOutcome outcome = ds_connect(&visitor->credentials, visitor->address, &connection);

    PQfinish(connection);
    ds_return_share(&share);
    if (outcome == CONNECT_OK)
        ds_note_acceptance(turn);
    else if (outcome == CONNECT_REFUSED)
        ds_note_failure(turn);
    return refuse_connection(outcome);
}

Reply
ds_verify_visitor(Visitor *visitor)
{
    Turn turn;
    Reply refusal = {0};

    if (!ds_begin_turn(&turn, visitor->network, &visitor->credentials))
        return refuse_as_busy("logins");

    /* A lockout holds for the right password too, or the answer would still tell right from wrong. */
    visitor->lockout_s = ds_lockout_s(&turn);
    if (visitor->lockout_s > 0)
        refusal = ds_reply_error(429, "28000", NULL, "too many failed logins; try again in %d s", visitor->lockout_s);
    else if (!ds_was_accepted(&turn))
        refusal = check_password(visitor, &turn);
    ds_end_turn(&turn);
    return refusal;
}

/* The password has changed since it was verified. */
static void
note_late_failure(const Visitor *visitor)
{
    Turn turn;

    if (!ds_begin_turn(&turn, visitor->network, &visitor->credentials))
        return;
    if (ds_was_accepted(&turn))
        ds_note_failure(&turn);
    ds_end_turn(&turn);
}

Reply
ds_admit_visitor(Visitor *visitor, int statement_timeout_s)
{
    PGconn *connection = NULL;

    if (!ds_take_share(&connections, visitor->credentials.user, &visitor->share))
        return refuse_as_busy("requests");

    ConnectOutcome outcome = ds_connect(&visitor->credentials, visitor->address, &connection);
    Reply refusal = refuse_connection(outcome);

    if (outcome == CONNECT_OK)
        visitor->database = ds_begin_session(connection, visitor->socket, statement_timeout_s, &refusal);
    else if (outcome == CONNECT_REFUSED)
        note_late_failure(visitor);
    return refusal;
}

void
ds_dismiss_visitor(Visitor *visitor)
{
    if (visitor->database != NULL)
        ds_end_session(visitor->database);
    visitor->database = NULL;
    ds_return_share(&visitor->share);
}
