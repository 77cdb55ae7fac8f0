/* quota.h: shares out something scarce among threads, so that no one owner can take it all. */
#ifndef DS_CONSOLE_QUOTA_H
#define DS_CONSOLE_QUOTA_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#define DS_QUOTA_WAIT_S 5

/* Its holder keeps it in place, and the owner's name alive, until it is returned. */
typedef struct Share
{
    struct Quota *quota; /* NULL unless it is held */
    const char *owner;
    pthread_cond_t *served; /* while its thread waits */
    TAILQ_ENTRY(Share) link;
} Share;

typedef struct Quota
{
    int in_all;
    int for_each;
    TAILQ_HEAD(, Share) held;
    TAILQ_HEAD(, Share) wanted;
} Quota;

#define DS_QUOTA(name, in_all, for_each)                                                                               \
    {                                                                                                                  \
        in_all, for_each, TAILQ_HEAD_INITIALIZER((name).held), TAILQ_HEAD_INITIALIZER((name).wanted)                   \
    }

/* First come, first served.  Returns false after DS_QUOTA_WAIT_S. */
extern bool ds_take_share(Quota *quota, const char *owner, Share *share);

/* Does nothing if it is not held. */
extern void ds_return_share(Share *share);

#endif
