/* connect.h: where the database is, and logging in to it with a visitor's credentials and never with ours. */
#ifndef DS_CONSOLE_CONNECT_H
#define DS_CONSOLE_CONNECT_H

#include <libpq-fe.h>

/* The server cuts a longer name short, which would give one role many names. */
#define DS_MAX_USER_BYTES 63
#define DS_MAX_PASSWORD_BYTES 1024

/* Neither is empty, or libpq would look for ours. */
typedef struct Credentials
{
    char user[DS_MAX_USER_BYTES + 1];
    char password[DS_MAX_PASSWORD_BYTES + 1];
} Credentials;

typedef enum ConnectOutcome
{
    CONNECT_OK,
    CONNECT_REFUSED,     /* the password is wrong, or the server did not ask for it */
    CONNECT_FORBIDDEN,   /* the password is right, but the role may not use the database */
    CONNECT_UNAVAILABLE, /* nothing is known of the password */
} ConnectOutcome;

/* Call it once, before there are threads.  Any argument may be NULL.  Ends the program if libpq cannot read them. */
extern void ds_locate_database(const char *dbname, const char *host, const char *port);

extern const char *ds_database_name(void);

/* Sets the connection only on CONNECT_OK, and otherwise logs the reason, with the client's address. */
extern ConnectOutcome ds_connect(const Credentials *credentials, const char *address, PGconn **connection);

#endif
