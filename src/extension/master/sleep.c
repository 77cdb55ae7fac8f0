/* sleep.c: keeps the master's wait set in step with its links. */
#include "postgres.h"

#include <poll.h>

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "extension/compat.h"
#include "extension/master/sleep.h"
#include "extension/master/workers/roster.h"
#include "extension/master/workers/session.h"

#define FIXED_EVENTS 2 /* the latch, and the postmaster's death */

static WaitEventSet *wait_set;
static uint64 known_link_changes;
static List *linked = NIL;     /* of Worker: those with an open link, in the wait set's order */
static struct pollfd *sockets; /* likewise */

static void
rebuild_wait_set(void)
{
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    ListCell *cell;

    if (wait_set != NULL)
    {
        FreeWaitEventSet(wait_set);
        list_free(linked);
        pfree(sockets);
    }
    wait_set = CreateWaitEventSet(DS_SESSION_WAIT_SET_OWNER, FIXED_EVENTS + list_length(ds_workers()));
    linked = NIL;
    sockets = palloc(sizeof(struct pollfd) * list_length(ds_workers()));
    AddWaitEventToSet(wait_set, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, NULL);
    AddWaitEventToSet(wait_set, WL_EXIT_ON_PM_DEATH, PGINVALID_SOCKET, NULL, NULL);
    foreach (cell, ds_workers())
    {
        Worker *worker = lfirst(cell);

        if (!ds_link_is_open(&worker->link))
            continue;
        AddWaitEventToSet(wait_set, WL_SOCKET_READABLE, worker->link.socket, NULL, NULL);
        linked = lappend(linked, worker);
    }
    known_link_changes = ds_link_changes;
    MemoryContextSwitchTo(caller);
}

TimestampTz
ds_sleep_until(TimestampTz time)
{
    WaitEvent event;

    if (wait_set == NULL || known_link_changes != ds_link_changes)
        rebuild_wait_set();
    for (int i = 0; i < list_length(linked); i++)
    {
        const Link *link = &((Worker *) list_nth(linked, i))->link;
        bool writes = ds_link_wants_to_write(link);

        ModifyWaitEvent(wait_set, FIXED_EVENTS + i, WL_SOCKET_READABLE | (writes ? WL_SOCKET_WRITEABLE : 0), NULL);
        sockets[i] = (struct pollfd){.fd = link->socket, .events = POLLIN | (writes ? POLLOUT : 0)};
    }

    (void) WaitEventSetWait(wait_set, TimestampDifferenceMilliseconds(GetCurrentTimestamp(), time), &event, 1,
                            PG_WAIT_EXTENSION);

    TimestampTz wake_time = GetCurrentTimestamp();

    /* A set latch hides the sockets' events, and under load it is always set, so we ask them ourselves. */
    if (linked != NIL && poll(sockets, list_length(linked), 0) > 0)
        for (int i = 0; i < list_length(linked); i++)
            if (sockets[i].revents != 0)
                ds_read_worker(list_nth(linked, i));
    return wake_time;
}
