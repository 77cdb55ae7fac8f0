/* quota.c: whoever returns a share hands it to the first who may have it, so a crowd of newcomers starves no waiter. */
#include <string.h>
#include <time.h>

#include "console/common/quota.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool
has_room(const Quota *quota, const char *owner)
{
    const Share *share;
    int all = 0;
    int own = 0;

    TAILQ_FOREACH (share, &quota->held, link)
    {
        all++;
        own += strcmp(share->owner, owner) == 0;
    }
    return all < quota->in_all && own < quota->for_each;
}

/* One is enough, since each call follows one arrival or one return. */
static void
serve_one(Quota *quota)
{
    Share *share;

    TAILQ_FOREACH (share, &quota->wanted, link)
        if (has_room(quota, share->owner))
        {
            TAILQ_REMOVE(&quota->wanted, share, link);
            TAILQ_INSERT_TAIL(&quota->held, share, link);
            share->quota = quota;
            pthread_cond_signal(share->served);
            return;
        }
}

bool
ds_take_share(Quota *quota, const char *owner, Share *share)
{
    pthread_cond_t served = PTHREAD_COND_INITIALIZER;
    struct timespec deadline;
    int error = 0;

    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += DS_QUOTA_WAIT_S;
    *share = (Share){.owner = owner, .served = &served};

    pthread_mutex_lock(&lock);
    TAILQ_INSERT_TAIL(&quota->wanted, share, link);
    serve_one(quota);
    while (share->quota == NULL && error == 0)
        error = pthread_cond_clockwait(&served, &lock, CLOCK_MONOTONIC, &deadline);
    if (share->quota == NULL)
        TAILQ_REMOVE(&quota->wanted, share, link);
    share->served = NULL;
    pthread_mutex_unlock(&lock);

    pthread_cond_destroy(&served);
    return share->quota != NULL;
}

void
ds_return_share(Share *share)
{
    Quota *quota = share->quota;

    if (quota == NULL)
        return;
    pthread_mutex_lock(&lock);
    TAILQ_REMOVE(&quota->held, share, link);
    share->quota = NULL;
    serve_one(quota);
    pthread_mutex_unlock(&lock);
}
