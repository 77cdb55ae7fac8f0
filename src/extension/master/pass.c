/* pass.c: commit, then act.  Nothing leaves this process before the transaction that decided it is durable. */
#include "postgres.h"

#include "extension/master/checks.h"
#include "extension/master/chores.h"
#include "extension/master/commands.h"
#include "extension/master/context.h"
#include "extension/master/launch.h"
#include "extension/master/news.h"
#include "extension/master/operations.h"
#include "extension/master/pass.h"
#include "extension/master/persist.h"
#include "extension/master/runs.h"
#include "extension/master/timers.h"
#include "extension/master/transaction.h"
#include "extension/master/venues.h"
#include "extension/master/waits.h"
#include "extension/master/warnings.h"
#include "extension/settings.h"
#include "extension/shared/progress.h"

static bool
has_passed(TimestampTz deadline)
{
    return ds_is_due(deadline, Min(ds_news_horizon(), ds_pass.now));
}

static void
fire_timer(LiveTask *task)
{
    ds_touch_run(task->run);
    if (task == &task->run->clock)
    {
        /* This timer is moved only when the run is stored, so it may be out of date. */
        ds_set_timer(task, NO_TIME);
        ds_warn_of_run(task->run);
        if (has_passed(ds_run_deadline(&task->run->core)))
            ds_run_deadline_passed(&task->run->core, ds_pass.now);
        task->run->is_changed = true;
        return;
    }
    ds_warn_of_task(task);
    if (has_passed(ds_attempt_deadline(&task->run->core, ds_task_index(task))))
        ds_attempt_deadline_passed(&task->run->core, ds_task_index(task), ds_pass.now);
    else
        ds_set_timer(task, ds_task_alarm(task));
}

/* News goes before commands and timers, so that work which has already ended is not taken for stopped or late. */
static void
step_all_runs(Agenda *agenda)
{
    LiveTask *task;

    ds_take_in_own_runs(agenda->load_run_ids);
    ds_read_news(ds_collect_news());
    if (agenda->take_commands)
        agenda->take_commands = ds_take_commands(agenda->excluded_run_ids);
    for (int i = 0; i < PASS_BUDGET && (task = ds_nearest_timer()) != NULL && has_passed(task->deadline); i++)
        fire_timer(task);
    ds_work_off_a_backlog();
    ds_check_waits();
    for (int i = 0; i < PASS_BUDGET && ds_pass.file_bytes < FILE_BUDGET_BYTES && (task = ds_next_to_dispatch()); i++)
        ds_dispatch(task);
}

static List *
collect_news_of(LiveRun *run)
{
    List *flights = NIL;

    for (int i = 0; i < ds_task_count(run); i++)
    {
        Flight *flight = ds_find_flight(run->tasks[i].facts.token);

        if (flight != NULL && flight->inbox != NULL)
        {
            ds_take_from_inbox(flight);
            flights = lappend(flights, flight);
        }
    }
    return flights;
}

/* The same steps in the same order, found by walking the run instead of the queues that all runs share. */
static void
step_one_run(int64 run_id)
{
    LiveRun *run = ds_load_own_run(run_id);

    if (run != NULL)
        ds_read_news(collect_news_of(run));
    else
        ds_abandon_flights(run_id);
    ds_take_commands_for(run_id);

    run = ds_find_run_in_memory(run_id);
    if (run != NULL && has_passed(ds_run_alarm(run)))
        fire_timer(&run->clock);

    /* So that this pass either gets past the step that failed, or fails in it too. */
    if (run != NULL && ds_run_has_backlog(&run->core))
        ds_run_work_off(&run->core, ds_pass.now);
    for (int i = 0; run != NULL && i < ds_task_count(run); i++)
    {
        LiveTask *task = &run->tasks[i];

        if (has_passed(task->deadline))
            fire_timer(task);
        if (ds_wait_is_unchecked(task))
            ds_check_wait(task);
        if (task->queue != NULL && !ds_paused && ds_pass.file_bytes < FILE_BUDGET_BYTES && ds_choose_host(task))
            ds_dispatch(task);
    }
}

static void
decide(void *arg)
{
    Agenda *agenda = arg;

    if (agenda->only_run_id != 0)
        step_one_run(agenda->only_run_id);
    else
        step_all_runs(agenda);
    ds_pay_owed_retries();
    ds_persist_pass();
}

static void
act(void)
{
    ListCell *cell;

    foreach (cell, ds_pass.launches)
    {
        Launch *launch = lfirst(cell);

        launch->flight->host->methods->launch(launch->flight->host, launch);
    }
    foreach (cell, ds_pass.revokes)
    {
        Flight *flight = lfirst(cell);

        flight->host->methods->cancel(flight->host, flight, true);
    }
    foreach (cell, ds_pass.cancels)
    {
        Flight *flight = lfirst(cell);

        if (!flight->is_canceled && !flight->has_ended)
            flight->host->methods->cancel(flight->host, flight, false);
        flight->is_canceled = true;
    }
    foreach (cell, ds_pass.read)
        ds_flight_was_stored(lfirst(cell));
    foreach (cell, ds_pass.runs)
    {
        LiveRun *run = lfirst(cell);

        ds_announce_progress(run->id);
        run->is_touched = false;
        ds_note_backlog(run);
        if (!ds_run_is_active(&run->core))
            ds_evict_run(run);
    }
}

static void
undo(void)
{
    ListCell *cell;

    foreach (cell, ds_pass.launches)
        if (((Launch *) lfirst(cell))->flight != NULL)
            ds_drop_flight(((Launch *) lfirst(cell))->flight);
    foreach (cell, ds_pass.runs)
        ds_evict_run(lfirst(cell));
}

ErrorData *
ds_make_pass(Agenda *agenda)
{
    ds_pass = (Pass){.now = GetCurrentTimestamp()};

    ErrorData *error = ds_try_transaction(decide, agenda);

    if (error == NULL)
        act();
    else
        undo();
    return error;
}

TimestampTz
ds_next_pass_time(void)
{
    LiveTask *timer = ds_nearest_timer();

    if (ds_next_to_dispatch() != NULL || ds_next_unchecked_wait() != NULL || ds_has_backlogs())
        return 0;
    return ds_earlier(ds_next_reading_time(), timer != NULL ? timer->deadline : NO_TIME);
}
