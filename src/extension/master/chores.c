/*
 * chores.c: the line of runs that are being loaded, and that of runs with a backlog.
 *
 * A load writes nothing, and leaves the run's commands in the queue, so a master that dies in one loses only time.
 * Only the first in line holds any memory.
 */
#include "postgres.h"

#include "extension/master/chores.h"
#include "extension/master/context.h"
#include "extension/master/plan_reading.h"
#include "extension/master/runs.h"
#include "extension/master/suspects.h"
#include "extension/master/transaction.h"

static Statement select_next_command = {
    "SELECT command_type FROM dsched.t_ds_command WHERE process_instance_id = $1 ORDER BY id LIMIT 1", {INT8OID}};

static dlist_head loading = DLIST_STATIC_INIT(loading);
static dlist_head backlogged = DLIST_STATIC_INIT(backlogged);

/* Read, and waiting for a pass.  Another master may take the commands first, so only one such run is kept. */
static dlist_head loaded_own = DLIST_STATIC_INIT(loaded_own);
static dlist_head unclaimed = DLIST_STATIC_INIT(unclaimed);
static bool unclaimed_has_seen_a_sweep;

static LiveRun *
first_in(dlist_head *line)
{
    return dlist_is_empty(line) ? NULL : dlist_head_element(LiveRun, chore_node, line);
}

static void
put_in(dlist_head *line, LiveRun *run)
{
    ds_clear_chore(run);
    dlist_push_tail(line, &run->chore_node);
    run->has_chore = true;
}

static bool
is_new(const LiveRun *run)
{
    return !run->load.has_attempts && !run->load.is_ours;
}

/* The starts of one process go one at a time, so that they keep their order, and stop when its runs fill memory. */
static bool
must_wait_for_another(const LiveRun *run)
{
    dlist_iter iter;

    dlist_foreach (iter, &loading)
    {
        const LiveRun *other = dlist_container(LiveRun, chore_node, iter.cur);

        if (is_new(other) && other->load.version.process_code == run->load.version.process_code)
            return true;
    }
    return false;
}

/* Only a start may be turned away, since the claim passes over no other command. */
static bool
is_being_started(const LiveRun *run)
{
    Rows next = ds_query(&select_next_command, ds_int8(run->id));

    return next.count > 0 && ds_column_int(ds_first_row(next), 0) == COMMAND_START;
}

/* A run that has begun may have work out, so it goes ahead of the new runs of which nothing has been read. */
static void
get_in_line(LiveRun *run)
{
    put_in(&loading, run);
    while (!is_new(run) && dlist_has_prev(&loading, &run->chore_node))
    {
        LiveRun *ahead = dlist_container(LiveRun, chore_node, dlist_prev_node(&loading, &run->chore_node));

        if (!is_new(ahead) || ahead->plan != NULL)
            break;
        dlist_delete(&run->chore_node);
        dlist_insert_before(&ahead->chore_node, &run->chore_node);
    }
}

/* The first step of reading a plan is what tells whether it is small. */
static bool
has_small_plan(int64 run_id, PlanKey version)
{
    ProcessPlan *plan = ds_peek_at_plan(version);

    if (!plan->is_whole && plan->reading == NULL)
    {
        ds_pass.run_ids = ds_append_id(ds_pass.run_ids, run_id); /* to take the blame for an error */
        ds_continue_plan(plan);
        ds_pass.run_ids = list_delete_last(ds_pass.run_ids);
        if (!plan->is_whole)
            ds_pass.tasks_loaded += PASS_TASK_BUDGET / 2;
    }
    return plan->is_whole && plan->rules.dag.task_count < LOAD_STEP_ROWS;
}

bool
ds_run_is_at_hand(Row row)
{
    PlanKey version = {ds_column_int(row, 2), ds_column_int(row, 3)};

    if (ds_pass.tasks_loaded < PASS_TASK_BUDGET && has_small_plan(ds_column_int(row, 0), version))
        return true;

    LiveRun *run = ds_begin_load(row);

    if (run->load.stage >= LOAD_READ)
        return true;
    if (run->has_chore)
        return false;
    if (ds_column_int(row, 4) == RUN_SUBMITTED && is_new(run) && must_wait_for_another(run) && is_being_started(run))
        ds_evict_run(run);
    else
        get_in_line(run);
    return false;
}

List *
ds_add_loading_runs(const List *ids)
{
    List *all = list_copy(ids);
    dlist_iter iter;

    dlist_foreach (iter, &loading)
        all = ds_append_id(all, (dlist_container(LiveRun, chore_node, iter.cur))->id);
    return all;
}

List *
ds_loading_processes(void)
{
    List *all = NIL;
    dlist_iter iter;

    dlist_foreach (iter, &loading)
    {
        const LiveRun *run = dlist_container(LiveRun, chore_node, iter.cur);

        if (is_new(run))
            all = ds_append_id(all, run->load.version.process_code);
    }
    return all;
}

typedef struct Step
{
    LiveRun *run;
    bool is_in_vain; /* as when another master has taken the run */
} Step;

static void
take_step(void *arg)
{
    Step *step = arg;

    step->is_in_vain = !step->run->load.is_ours && ds_load_is_outdated(step->run);
    if (!step->is_in_vain)
        ds_continue_load(step->run, GetCurrentTimestamp());
}

static void
drop_unclaimed(void)
{
    if (!dlist_is_empty(&unclaimed))
        ds_evict_run(first_in(&unclaimed));
    unclaimed_has_seen_a_sweep = false;
}

void
ds_load_a_little(void)
{
    LiveRun *run = first_in(&loading);

    if (run == NULL)
        return;

    Step step = {.run = run};
    bool has_failed = ds_try_transaction(take_step, &step) != NULL;

    if (has_failed)
        ds_suspect_runs(list_make1(&run->id));
    if (has_failed || step.is_in_vain)
    {
        ds_evict_run(run);
        ds_signal_commands();
        return;
    }
    if (run->load.stage != LOAD_READ)
        return;
    if (!run->load.is_ours)
        drop_unclaimed();
    put_in(run->load.is_ours ? &loaded_own : &unclaimed, run);
    ds_signal_commands();
}

void
ds_drop_unclaimed_load(void)
{
    if (unclaimed_has_seen_a_sweep)
        drop_unclaimed();
    unclaimed_has_seen_a_sweep = true;
}

void
ds_take_in_own_runs(const List *ids)
{
    LiveRun *loaded = first_in(&loaded_own);
    ListCell *cell;

    if (loaded != NULL && ds_load_own_run(loaded->id) == NULL)
        ds_evict_run(loaded);
    foreach (cell, ids)
    {
        Rows found = ds_select_own_run(*(int64 *) lfirst(cell));

        if (found.count > 0 && ds_run_is_at_hand(ds_first_row(found)))
            ds_run_from_row(ds_first_row(found));
    }
}

void
ds_work_off_a_backlog(void)
{
    LiveRun *run = first_in(&backlogged);

    if (run == NULL)
        return;
    ds_clear_chore(run);
    ds_touch_run(run);
    ds_run_work_off(&run->core, ds_pass.now);
}

void
ds_note_backlog(LiveRun *run)
{
    if (!run->has_chore && ds_run_has_backlog(&run->core))
        put_in(&backlogged, run);
}

bool
ds_has_loads(void)
{
    return !dlist_is_empty(&loading);
}

bool
ds_has_backlogs(void)
{
    return !dlist_is_empty(&backlogged) || !dlist_is_empty(&loaded_own);
}
