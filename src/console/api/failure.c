/* failure.c: which HTTP status each SQLSTATE gets. */
#include <string.h>

#include "console/api/failure.h"

/* A code or a class.  The first row that fits decides, and what none fits is a fault of ours or the server's. */
static const struct
{
    const char *prefix;
    unsigned status;
} statuses[] = {
    {"08P01", 500}, /* protocol violation */
    {"08", 503},    /* connection exception */
    {"0A", 400},    /* feature not supported */
    {"22", 400},    /* data exception */
    {"23", 409},    /* integrity constraint violation */
    {"25006", 503}, /* read-only transaction, as on a standby */
    {"28", 403},    /* invalid authorization: the visitor is logged in, so this is about a process's owner */
    {"2B", 409},    /* dependent objects still exist */
    {"40", 503},    /* deadlock, or conflict with recovery */
    {"42501", 403}, /* insufficient privilege */
    {"42602", 400}, /* invalid name */
    {"42622", 400}, /* name too long */
    {"42704", 404}, /* undefined object */
    {"42710", 409}, /* duplicate object */
    {"42804", 400}, /* datatype mismatch */
    {"42939", 400}, /* reserved name */
    {"42P02", 400}, /* undefined parameter */
    {"42P17", 400}, /* invalid object definition */
    {"42P19", 400}, /* invalid recursion */
    {"53", 503},    /* insufficient resources */
    {"54", 400},    /* program limit exceeded */
    {"55P03", 503}, /* lock timeout */
    {"55", 409},    /* wrong state, or in use */
    {"57", 503},    /* statement timeout, or shutdown */
};

static unsigned
status_of(const char *sqlstate)
{
    for (size_t i = 0; i < sizeof statuses / sizeof statuses[0]; i++)
        if (strncmp(sqlstate, statuses[i].prefix, strlen(statuses[i].prefix)) == 0)
            return statuses[i].status;
    return 500;
}

bool
ds_is_connection_lost(const PGresult *result)
{
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);

    return PQresultErrorField(result, PG_DIAG_SQLSTATE) == NULL || (severity != NULL && strcmp(severity, "ERROR") != 0);
}

Reply
ds_reply_failure(const PGresult *result)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

    if (sqlstate == NULL)
        return ds_reply_error(503, "08006", "Try again.", "connection to the database server was lost");
    return ds_reply_report(status_of(sqlstate), sqlstate, PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY),
                           PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL),
                           PQresultErrorField(result, PG_DIAG_MESSAGE_HINT));
}
