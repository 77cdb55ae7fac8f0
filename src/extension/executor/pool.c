/*
 * pool.c: the launcher's side of the board: which executors exist.
 *
 * Jobs are given seats in the order of the queue.  A job whose turn it is gets an idle executor of its own identity, or
 * else a new one, or else the place of an idle one of another identity.  Busy executors make way by themselves.
 * Probes pass the work that has to wait, since one seat is theirs alone.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "utils/memutils.h"

#include "extension/executor/board.h"
#include "extension/executor/pool.h"
#include "extension/shared/timing.h"

#define CANCEL_GRACE_MS 2000
#define START_RETRY_MS 100 /* nothing tells us when somebody else's background worker frees its slot */

/* Masters adopt within seconds.  A job still unclaimed after this long has lost its database, extension or attempt. */
#define ORPHAN_LIFE_MS 60000
#define ORPHAN_SWEEP_MS 10000

/* By seat.  NULL for an executor that an earlier launcher registered. */
static BackgroundWorkerHandle **handles;

static int64 no_start_before;
static int64 next_orphan_sweep;

/* One call of ds_pool_maintain.  Times are milliseconds on the launcher's clock, which nobody can set back. */
typedef struct Turn
{
    int64 now;
    int64 next_due;
} Turn;

static void
come_back_at(Turn *turn, int64 time)
{
    turn->next_due = Min(turn->next_due, time);
}

static BackgroundWorkerHandle **
handle_of(const Seat *seat)
{
    return &handles[seat - ds_board->all_seats];
}

/* Without a handle, a start cannot be followed.  It is given up, and the process will find its seat gone. */
static bool
seat_is_vacant(const Seat *seat)
{
    BackgroundWorkerHandle *handle = *handle_of(seat);
    pid_t pid;

    if (seat->pid != 0)
        return false;
    return handle == NULL || GetBackgroundWorkerPid(handle, &pid) == BGWH_STOPPED;
}

static void
free_seat(Seat *seat)
{
    if (*handle_of(seat) != NULL)
        pfree(*handle_of(seat));
    *handle_of(seat) = NULL;
    seat->state = SEAT_FREE;
    dlist_delete(&seat->link);
    dlist_push_head(&ds_board->free_seats, &seat->link);
    ds_board->seat_count--;
    ds_board->work_seat_count -= !seat->identity.is_probe;
}

/* A job can catch a cancel, but not a termination. */
static void
enforce_cancel(Turn *turn, const Seat *seat)
{
    int64 deadline = seat->job->cancel_time + CANCEL_GRACE_MS;

    if (turn->now >= deadline)
    {
        kill(-seat->pid, SIGTERM);
        deadline = turn->now + CANCEL_GRACE_MS;
    }
    come_back_at(turn, deadline);
}

static void
review_seats(Turn *turn)
{
    dlist_mutable_iter iter;

    dlist_foreach_modify (iter, &ds_board->seats)
    {
        Seat *seat = dlist_container(Seat, link, iter.cur);

        seat->spoken_for = false;
        if (seat_is_vacant(seat))
        {
            /* It never took its seat, so the machine may be short of processes. */
            if (seat->state == SEAT_STARTING)
                no_start_before = turn->now + START_RETRY_MS;
            free_seat(seat);
        }
        else if (seat->pid == 0)
            come_back_at(turn, turn->now + START_RETRY_MS);
        else if (seat->job != NULL && seat->job->cancel_time != 0)
            enforce_cancel(turn, seat);
    }
}

static bool
register_executor(Seat *seat)
{
    BackgroundWorker worker = {
        .bgw_name = "dsched executor",
        .bgw_type = "dsched executor",
        .bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
        .bgw_start_time = BgWorkerStart_RecoveryFinished,
        .bgw_restart_time = BGW_NEVER_RESTART,
        .bgw_library_name = "dsched",
        .bgw_function_name = "ds_executor_main",
        .bgw_main_arg = Int32GetDatum((int32) (seat - ds_board->all_seats)),
        .bgw_notify_pid = MyProcPid,
    };

    seat->generation = ++ds_board->last_generation;
    memcpy(worker.bgw_extra, &seat->generation, sizeof seat->generation);

    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    bool is_registered = RegisterDynamicBackgroundWorker(&worker, handle_of(seat));

    MemoryContextSwitchTo(caller);
    return is_registered;
}

static bool
start_executor(Identity identity)
{
    if (pool_is_full(identity))
        return false;

    /* The limit is never above the number of seats, so one is free. */
    Seat *seat = dlist_head_element(Seat, link, &ds_board->free_seats);

    if (!register_executor(seat))
    {
        ds_board->lacks_worker_slots = true;
        return false;
    }
    seat->state = SEAT_STARTING;
    seat->identity = identity;
    seat->sequence = ds_board->last_sequence;
    seat->spoken_for = true;
    dlist_delete(&seat->link);
    dlist_push_tail(&ds_board->seats, &seat->link);
    ds_board->seat_count++;
    ds_board->work_seat_count += !identity.is_probe;
    return true;
}

#define STATE_BIT(state) (1U << (state))

typedef bool SeatFilter(const Seat *seat, Identity job);

static bool
can_take(const Seat *seat, Identity job)
{
    return same_identity(seat->identity, job);
}

/* Speaks for a seat in one of these states that is of use to the job. */
static Seat *
reserve_seat(unsigned states, SeatFilter *is_of_use, const Job *job)
{
    dlist_iter iter;

    dlist_foreach (iter, &ds_board->seats)
    {
        Seat *seat = dlist_container(Seat, link, iter.cur);

        if (seat->spoken_for || (STATE_BIT(seat->state) & states) == 0)
            continue;
        if (!is_of_use(seat, job->identity))
            continue;
        seat->spoken_for = true;
        return seat;
    }
    return NULL;
}

static void
wake_idle_executor(Seat *seat, SeatState state)
{
    seat->state = state;
    SetLatch(seat->latch);
}

/* Returns false if every seat that the job could have is busy or promised to an earlier job. */
static bool
provide_for(const Job *job)
{
    Seat *seat;

    if (reserve_seat(STATE_BIT(SEAT_STARTING) | STATE_BIT(SEAT_CALLED), can_take, job) != NULL)
        return true;
    if ((seat = reserve_seat(STATE_BIT(SEAT_IDLE), can_take, job)) != NULL)
    {
        wake_idle_executor(seat, SEAT_CALLED);
        return true;
    }
    if (start_executor(job->identity) ||
        reserve_seat(STATE_BIT(SEAT_LEAVING) | STATE_BIT(SEAT_EXITED), can_give_way, job) != NULL)
        return true;
    if ((seat = reserve_seat(STATE_BIT(SEAT_IDLE), can_give_way, job)) != NULL)
        wake_idle_executor(seat, SEAT_LEAVING);
    return seat != NULL;
}

static void
provide_for_queue(Turn *turn)
{
    bool work_must_wait = false;
    dlist_iter iter;

    if (turn->now < no_start_before)
    {
        come_back_at(turn, no_start_before);
        return;
    }
    ds_board->lacks_worker_slots = false;
    dlist_foreach (iter, &ds_board->queue)
    {
        const Job *job = dlist_container(Job, queue_link, iter.cur);

        if (job->identity.is_probe && !provide_for(job))
            break;
        if (!job->identity.is_probe && !work_must_wait)
            work_must_wait = !provide_for(job);
    }
    if (ds_board->lacks_worker_slots)
        come_back_at(turn, turn->now + START_RETRY_MS);
}

/* An orphan that is still queued is left to end first: its executor finds out if it has nowhere to run. */
static void
sweep_orphans(Turn *turn)
{
    HASH_SEQ_STATUS scan;
    Job *job;

    ds_board->has_orphans = false;
    hash_seq_init(&scan, ds_board_jobs);
    while ((job = hash_seq_search(&scan)) != NULL)
    {
        if (job->inbox != NULL)
            continue;
        if (job->phase == JOB_ENDED && turn->now - job->orphan_time >= ORPHAN_LIFE_MS)
            ds_board_remove_job(job);
        else
            ds_board->has_orphans = true;
    }
    next_orphan_sweep = turn->now + ORPHAN_SWEEP_MS;
}

long
ds_pool_maintain(void)
{
    Turn turn = {ds_monotonic_ms(), PG_INT64_MAX};

    if (handles == NULL)
        handles = MemoryContextAllocZero(TopMemoryContext, max_worker_processes * sizeof(BackgroundWorkerHandle *));

    lock_board();
    ds_board->work_seat_limit = Min(ds_max_sql_executors, max_worker_processes - 1);
    review_seats(&turn);
    provide_for_queue(&turn);
    if (ds_board->has_orphans && turn.now >= next_orphan_sweep)
        sweep_orphans(&turn);
    if (ds_board->has_orphans)
        come_back_at(&turn, next_orphan_sweep);
    unlock_board();

    return turn.next_due == PG_INT64_MAX ? -1 : Max(turn.next_due - turn.now, 0);
}

bool
ds_pool_lacks_worker_slots(void)
{
    lock_board();
    bool lacks = ds_board->lacks_worker_slots && !dlist_is_empty(&ds_board->queue);

    unlock_board();
    return lacks;
}
