/* failures.h: what each client has lately tried for each role, in a table of a fixed size. */
#ifndef DS_CONSOLE_FAILURES_H
#define DS_CONSOLE_FAILURES_H

#include <stdbool.h>

#include "console/common/quota.h"
#include "console/database/connect.h"

#define DS_DIGEST_BYTES 32

/* The sole right to try a password for one role from one network, so that parallel guesses are counted one by one. */
typedef struct Turn
{
    struct Record *record;
    unsigned char digest[DS_DIGEST_BYTES]; /* of the credentials */
    char name[16];
    Share share;
} Turn;

/* Call it once, before there are threads. */
extern void ds_set_up_failures(void);

/* False if the turn did not come in time. */
extern bool ds_begin_turn(Turn *turn, const char *network, const Credentials *credentials);
extern void ds_end_turn(Turn *turn);

/* How long the client must wait before its next try; 0 if it need not. */
extern int ds_lockout_s(const Turn *turn);

/* Whether these are the credentials that the server last accepted. */
extern bool ds_was_accepted(const Turn *turn);

extern void ds_note_acceptance(Turn *turn);
extern void ds_note_failure(Turn *turn);

#endif
