/* deadlines.c: a list of open sockets.  One leaves the list before it is closed, so no other is shut in its place. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "console/common/support.h"
#include "console/http/deadlines.h"

typedef struct Watch
{
    int socket;
    _Atomic int64_t deadline_ms;
    LIST_ENTRY(Watch) link;
} Watch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, Watch) watches;

void *
ds_watch_socket(int socket, int seconds)
{
    Watch *watch = ds_allocated(malloc(sizeof *watch));

    watch->socket = socket;
    watch->deadline_ms = ds_monotonic_ms() + seconds * DS_MS_PER_S;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&watches, watch, link);
    pthread_mutex_unlock(&lock);
    return watch;
}

void
ds_unwatch_socket(void *watch)
{
    pthread_mutex_lock(&lock);
    LIST_REMOVE((Watch *) watch, link);
    pthread_mutex_unlock(&lock);
    free(watch);
}

static Watch *
watch_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void
ds_set_deadline(struct MHD_Connection *connection, int seconds)
{
    watch_of(connection)->deadline_ms = ds_monotonic_ms() + seconds * DS_MS_PER_S;
}

void
ds_clear_deadline(struct MHD_Connection *connection)
{
    watch_of(connection)->deadline_ms = INT64_MAX;
}

void
ds_cut_off_late_clients(void)
{
    int64_t now_ms = ds_monotonic_ms();
    Watch *watch;

    pthread_mutex_lock(&lock);
    LIST_FOREACH (watch, &watches, link)
        if (watch->deadline_ms <= now_ms)
            shutdown(watch->socket, SHUT_RDWR);
    pthread_mutex_unlock(&lock);
}
