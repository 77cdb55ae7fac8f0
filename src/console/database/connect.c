/* connect.c: settles libpq's options at the start, and connects with those and a visitor's name and password. */
#include <err.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "console/common/support.h"
#include "console/database/connect.h"

#define CONNECT_TIMEOUT_MS (10 * DS_MS_PER_S)
#define SQLSTATE_LENGTH 5

static PQconninfoOption *settled;
static int settled_count;
static const char *database_name;

/* From version 18, libpq would prove itself with such a key, and ignore the visitor's password. */
static void
refuse_scram_key(const PQconninfoOption *option)
{
    if (strcmp(option->keyword, "scram_client_key") == 0 && option->val != NULL)
        errx(EXIT_FAILURE, "cannot use connection option \"scram_client_key\", which would let in any password");
}

/* Starting a connection is the only way to have libpq merge a connection string, a service and the environment. */
void
ds_locate_database(const char *dbname, const char *host, const char *port)
{
    const char *keywords[] = {"host", "port", "dbname", "fallback_application_name", NULL};
    const char *values[] = {host, port, dbname, "dsched console", NULL};
    PGconn *trial = ds_allocated(PQconnectStartParams(keywords, values, true));

    if (PQdb(trial) == NULL)
    {
        ds_log("%s", PQerrorMessage(trial));
        PQfinish(trial);
        exit(EXIT_FAILURE);
    }
    if (PQstatus(trial) == CONNECTION_BAD)
        ds_log("warning: %s", PQerrorMessage(trial));
    settled = ds_allocated(PQconninfo(trial));
    while (settled[settled_count].keyword != NULL)
        refuse_scram_key(&settled[settled_count++]);
    database_name = ds_allocated(strdup(PQdb(trial)));
    PQfinish(trial);
}

const char *
ds_database_name(void)
{
    return database_name;
}

static const char *
value_for_visitor(const PQconninfoOption *option, const Credentials *credentials)
{
    if (strcmp(option->keyword, "user") == 0)
        return credentials->user;
    if (strcmp(option->keyword, "password") == 0)
        return credentials->password;
    if (strcmp(option->keyword, "dbname") == 0)
        return database_name;
    if (strcmp(option->keyword, "client_encoding") == 0)
        return "UTF8";
    return option->val;
}

/* Given a password, libpq reads none from a file or the environment.  No value is expanded as a connection string. */
static PGconn *
start_connection(const Credentials *credentials)
{
    const char **keywords = ds_allocated(calloc(settled_count + 1, sizeof(char *)));
    const char **values = ds_allocated(calloc(settled_count + 1, sizeof(char *)));

    for (int i = 0; i < settled_count; i++)
    {
        keywords[i] = settled[i].keyword;
        values[i] = value_for_visitor(&settled[i], credentials);
    }

    PGconn *connection = ds_allocated(PQconnectStartParams(keywords, values, false));

    free(keywords);
    free(values);
    return connection;
}

/*
 * libpq has no call for the SQLSTATE of a failed connection, but a verbose message reads "FATAL:  28P01: ..." in any
 * language.  Only the first match counts, since what follows may quote the visitor.
 */
static void
find_sqlstate(const char *message, char *sqlstate)
{
    for (const char *colon = strstr(message, ":  "); colon != NULL; colon = strstr(colon + 1, ":  "))
    {
        const char *code = colon + strlen(":  ");

        if (strspn(code, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == SQLSTATE_LENGTH && code[SQLSTATE_LENGTH] == ':')
        {
            memcpy(sqlstate, code, SQLSTATE_LENGTH);
            return;
        }
    }
}

/* libpq may try several hosts, with TLS and without, and adds each failure to its message.  The last one decides. */
static void
finish_connecting(PGconn *connection, char *sqlstate)
{
    int64_t deadline_ms = ds_monotonic_ms() + CONNECT_TIMEOUT_MS;
    PostgresPollingStatusType step = PGRES_POLLING_WRITING;

    while (PQstatus(connection) != CONNECTION_OK && PQstatus(connection) != CONNECTION_BAD)
    {
        struct pollfd server = {PQsocket(connection), step == PGRES_POLLING_READING ? POLLIN : POLLOUT};
        int64_t left_ms = deadline_ms - ds_monotonic_ms();
        size_t seen = strlen(PQerrorMessage(connection));

        if (left_ms <= 0 || poll(&server, 1, (int) left_ms) <= 0)
            return;
        step = PQconnectPoll(connection);
        if (strlen(PQerrorMessage(connection)) > seen)
            find_sqlstate(PQerrorMessage(connection) + seen, sqlstate);
    }
}

static ConnectOutcome
judge_failure(const char *sqlstate, bool used_password)
{
    /* A pooler reports a wrong password as a protocol violation. */
    if (strncmp(sqlstate, "28", 2) == 0 || (used_password && strcmp(sqlstate, "08P01") == 0))
        return CONNECT_REFUSED;

    /* The server gets as far as these only with a role that exists, which a stranger must not learn. */
    if (strcmp(sqlstate, "42501") == 0)
        return used_password ? CONNECT_FORBIDDEN : CONNECT_REFUSED;
    if (strcmp(sqlstate, "3D000") == 0 && !used_password)
        return CONNECT_REFUSED;
    return CONNECT_UNAVAILABLE;
}

static void
ignore_notice(void *unused, const char *message)
{
}

ConnectOutcome
ds_connect(const Credentials *credentials, const char *address, PGconn **connection)
{
    PGconn *attempt = start_connection(credentials);
    char sqlstate[SQLSTATE_LENGTH + 1] = "";

    PQsetNoticeProcessor(attempt, ignore_notice, NULL);
    PQsetErrorVerbosity(attempt, PQERRORS_VERBOSE);
    finish_connecting(attempt, sqlstate);
    PQsetErrorVerbosity(attempt, PQERRORS_DEFAULT);

    bool is_connected = PQstatus(attempt) == CONNECTION_OK;

    if (is_connected && PQconnectionUsedPassword(attempt))
    {
        *connection = attempt;
        return CONNECT_OK;
    }

    ConnectOutcome outcome =
        is_connected ? CONNECT_REFUSED : judge_failure(sqlstate, PQconnectionUsedPassword(attempt));
    const char *reason = PQstatus(attempt) == CONNECTION_BAD ? PQerrorMessage(attempt) : "the server did not answer";

    if (is_connected)
        reason = "the server did not ask for the password; use scram-sha-256 for the console in pg_hba.conf";
    ds_log("client %s could not log in as \"%s\": %s", address, credentials->user, reason);
    PQfinish(attempt);
    return outcome;
}
