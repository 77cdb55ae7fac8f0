/*
 * failures.c: limits guessing.
 *
 * Failures count against a role and a network together, since behind a load balancer everyone has one address.  The
 * pair is hashed under a secret to a record that is never evicted, so trying other names cannot wipe a count.
 */
#include <err.h>
#include <limits.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console/auth/failures.h"
#include "console/common/support.h"

#define RECORDS 65536
#define FREE_FAILURES 10
#define FORGIVE_ONE_MS (30 * DS_MS_PER_S)

typedef struct Record
{
    int64_t forgiven_at_ms; /* when the last of its failures will be */
    unsigned char accepted[DS_DIGEST_BYTES];
} Record;

static Record records[RECORDS];
static Quota turns = DS_QUOTA(turns, INT_MAX, 1);
static unsigned char secret[DS_DIGEST_BYTES];

void
ds_set_up_failures(void)
{
    if (RAND_bytes(secret, sizeof secret) != 1)
        errx(EXIT_FAILURE, "could not make a random key");
}

static void
hash(const void *data, size_t length, unsigned char *digest)
{
    ds_allocated(HMAC(EVP_sha256(), secret, sizeof secret, data, length, digest, NULL));
}

bool
ds_begin_turn(Turn *turn, const char *network, const Credentials *credentials)
{
    char pair[256];
    unsigned char digest[DS_DIGEST_BYTES];
    unsigned number;

    (void) snprintf(pair, sizeof pair, "%s %s", network, credentials->user);
    hash(pair, strlen(pair), digest);
    memcpy(&number, digest, sizeof number);
    number %= RECORDS;

    turn->record = &records[number];
    hash(credentials, sizeof *credentials, turn->digest);
    (void) snprintf(turn->name, sizeof turn->name, "%u", number);
    return ds_take_share(&turns, turn->name, &turn->share);
}

void
ds_end_turn(Turn *turn)
{
    ds_return_share(&turn->share);
}

int
ds_lockout_s(const Turn *turn)
{
    int64_t wait_ms = turn->record->forgiven_at_ms - (FREE_FAILURES - 1) * FORGIVE_ONE_MS - ds_monotonic_ms();

    return wait_ms > 0 ? (int) ((wait_ms + DS_MS_PER_S - 1) / DS_MS_PER_S) : 0;
}

bool
ds_was_accepted(const Turn *turn)
{
    return CRYPTO_memcmp(turn->record->accepted, turn->digest, DS_DIGEST_BYTES) == 0;
}

void
ds_note_acceptance(Turn *turn)
{
    memcpy(turn->record->accepted, turn->digest, DS_DIGEST_BYTES);
}

void
ds_note_failure(Turn *turn)
{
    Record *record = turn->record;
    int64_t now_ms = ds_monotonic_ms();

    if (ds_was_accepted(turn))
        memset(record->accepted, 0, DS_DIGEST_BYTES);
    record->forgiven_at_ms = (record->forgiven_at_ms > now_ms ? record->forgiven_at_ms : now_ms) + FORGIVE_ONE_MS;
}
