/* sim_checks.c: what must hold at each change of an attempt, and after each step. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "core/run_parts.h"
#include "sim.h"

#define WHOLE_RUN (-1)

static bool seen_moves[SIM_STATE_SLOTS][SIM_STATE_SLOTS];

void
sim_fail(const char *condition, int task, const char *check)
{
    fail_msg("%s: %s is false (step %d, task %d); replay with DSCHED_SEED=%u", check, condition, sim.step, task,
             sim.seed);
}

bool
sim_has_seen_move(AttemptState from, AttemptState to)
{
    return seen_moves[from - ATTEMPT_NONE][to - ATTEMPT_NONE];
}

bool
sim_same_attempt(const Attempt *a, const Attempt *b)
{
    return a->state == b->state && a->number == b->number && a->retries_used == b->retries_used &&
           a->losses == b->losses && a->branch == b->branch && a->stop_cause == b->stop_cause &&
           a->is_out == b->is_out && a->submit_time == b->submit_time && a->due_time == b->due_time &&
           a->start_time == b->start_time && a->end_time == b->end_time;
}

static void
check_new_attempt(int task)
{
    const Attempt *attempt = &sim.run.attempts[task];
    const TaskRules *rules = &sim.run.rules->tasks[task];
    const SimTask *known = &sim.tasks[task];
    Model model = sim_model();

    sim_require(model.is_included[task] && !known->is_with_host, task);
    sim_require(attempt->number == known->retired.number + 1, task);
    if (attempt->state == ATTEMPT_FORCED_SUCCESS)
    {
        sim_require(sim.is_in_command && attempt->number > 1 && model.fates[task] != FATE_WAITS, task);
        return;
    }
    if (known->has_just_failed)
    {
        sim_require(sim.run.state == RUN_RUNNING || sim.run.state == RUN_PAUSING, task);
        sim_require(attempt->retries_used == known->retired.retries_used + (known->retired.state == ATTEMPT_FAILURE),
                    task);
        if (known->retired.state == ATTEMPT_FAILURE)
            sim_require(attempt->retries_used <= rules->retries && !sim.run.is_dry, task);
        if (known->retired.state == ATTEMPT_LOST)
            sim_require(rules->retry_if_lost && attempt->losses < MAX_LOSSES_IN_A_ROW, task);
        return;
    }
    sim_require(sim.run.state == RUN_RUNNING && !model.is_doomed, task);
    sim_require(model.fates[task] != FATE_WAITS, task);
    sim_require((model.fates[task] == FATE_RUNS) == (attempt->state != ATTEMPT_SKIPPED), task);
    if (attempt->state != ATTEMPT_SKIPPED)
        sim_require((attempt->state == ATTEMPT_DELAYED) == (rules->delay > 0 && !sim.run.is_dry), task);
}

static void
check_decision(int task)
{
    Model model = sim_model();
    int expected = sim_test_holds(&model, sim.run.rules->tasks[task].test) ? 0 : LAST_BRANCH;

    sim_require(model.fates[task] != FATE_WAITS, task);
    sim_require(sim.run.attempts[task].branch == (sim.run.is_dry ? EVERY_BRANCH : expected), task);
}

void
sim_check_change(int task)
{
    AttemptState from = sim.tasks[task].heard;
    AttemptState to = sim.run.attempts[task].state;

    sim_require(from == to || ds_attempt_can_move(from, to), task);
    seen_moves[from - ATTEMPT_NONE][to - ATTEMPT_NONE] = true;
    if (from == ATTEMPT_NONE)
        check_new_attempt(task);
    if (to == ATTEMPT_SUCCESS && sim.run.rules->tasks[task].kind == TASK_CONDITIONS)
        check_decision(task);
}

static void
check_the_master_heard_all(int task)
{
    const SimTask *known = &sim.tasks[task];

    sim_require(sim_same_attempt(&known->row, &sim.run.attempts[task]), task);
    sim_require(known->need == ds_attempt_need(&sim.run, task), task);
    sim_require(known->deadline == ds_attempt_deadline(&sim.run, task), task);
    sim_require(known->is_with_host == known->row.is_out, task);
}

static void
check_attempt(const Model *model, int task)
{
    const Attempt *attempt = &sim.run.attempts[task];
    Need need = sim.tasks[task].need;
    bool is_live = ds_attempt_is_live(attempt->state);
    bool has_backlog = ds_run_has_backlog(&sim.run);

    sim_require((attempt->end_time == NO_TIME) == (is_live || attempt->state == ATTEMPT_NONE), task);
    sim_require(attempt->state != ATTEMPT_RUNNING || attempt->start_time != NO_TIME, task);
    sim_require(attempt->state != ATTEMPT_SKIPPED || model->fates[task] != FATE_WAITS || ds_run_is_mid_retry(&sim.run),
                task);
    if (need == NEED_DISPATCH || need == NEED_WATCH)
        sim_require(sim.run.state == RUN_RUNNING && !model->is_doomed && model->is_included[task], task);
    if (!ds_run_is_active(&sim.run))
        sim_require(!attempt->is_out && need == NEED_NOTHING && sim.tasks[task].deadline == NO_TIME, task);
    else if (is_live && (sim.run.state == RUN_STOPPING || model->is_doomed))
        sim_require(need == (has_backlog && !attempt->is_out ? NEED_NOTHING : NEED_CANCEL), task);
    if (ds_run_is_finished(sim.run.state))
        sim_require(!is_live, task);

    /* Nothing that could go on is left standing. */
    if (sim.run.state == RUN_RUNNING && !model->is_doomed && model->is_included[task] && !has_backlog)
    {
        sim_require(model->fates[task] == FATE_WAITS || attempt->state != ATTEMPT_NONE, task);
        sim_require(model->fates[task] != FATE_RUNS || attempt->state != ATTEMPT_SKIPPED, task);
    }
}

static bool
has_gone_well(const Model *model, int task)
{
    AttemptState state = sim.run.attempts[task].state;

    return !model->is_included[task] || ds_attempt_succeeded(state) ||
           (state == ATTEMPT_SKIPPED && model->fates[task] != FATE_RUNS) ||
           ((state == ATTEMPT_FAILURE || state == ATTEMPT_LOST) && model->is_judged[task]);
}

static void
check_run(const Model *model)
{
    const Run *run = &sim.run;
    int live = 0, out = 0, watched = 0, failed = 0, fatal = 0;
    bool is_all_well = !run->is_timed_out;

    sim_foreach_task (task)
    {
        AttemptState state = run->attempts[task].state;
        bool has_failed = ds_attempt_failed(state) && model->is_included[task];

        live += ds_attempt_is_live(state);
        out += sim.tasks[task].is_with_host;
        watched += state == ATTEMPT_RUNNING && run->rules->tasks[task].kind == TASK_WAIT;
        failed += has_failed;
        fatal += has_failed && state != ATTEMPT_KILLED && !model->is_tested[task];
        is_all_well &= has_gone_well(model, task);
    }
    sim_require(run->illegal_moves == 0 && run->ready.count == 0, WHOLE_RUN);
    sim_require(run->live_count == live && run->out_count == out && run->watched_count == watched, WHOLE_RUN);
    sim_require(run->failed_count == failed && run->fatal_count == fatal, WHOLE_RUN);
    sim_require(ds_run_is_finished(run->state) == (run->end_time != NO_TIME), WHOLE_RUN);
    if (ds_run_has_backlog(run))
        sim_require(ds_run_is_active(run) && (out == 0 || !ds_run_is_mid_retry(run)), WHOLE_RUN);
    else
        sim_require(!ds_run_is_active(run) || (run->state == RUN_RUNNING ? live : out) > 0, WHOLE_RUN);

    if (run->state == RUN_SUCCESS || run->state == RUN_FAILURE)
        sim_require(is_all_well == (run->state == RUN_SUCCESS), WHOLE_RUN);
}

static void
forbid_change(Run *run, int task)
{
    sim_fail("\"a reload changes no attempt\"", task, __func__);
}

static void
ignore_needs(Run *run)
{
}

static void
check_a_reload_changes_nothing(void)
{
    static const RunObserver observer = {forbid_change, forbid_change, ignore_needs};
    const Run *run = &sim.run;
    Run twin = sim.spare;

    twin.observer = &observer;
    sim_read_rows(&twin, run);

    /* What follows from the attempts is not worked out again until a retry is whole. */
    if (twin.start_time == NO_TIME || ds_run_is_mid_retry(run))
        return;
    twin.allowance = ds_run_has_backlog(run) ? 0 : INT64_MAX;
    ds_run_restore(&twin, sim.now + 1);
    sim_require(twin.state == run->state && twin.end_time == run->end_time, WHOLE_RUN);
    sim_require(ds_run_deadline(&twin) == ds_run_deadline(run), WHOLE_RUN);
    sim_require(twin.held_count == run->held_count, WHOLE_RUN);
    sim_require(!ds_run_is_active(run) || twin.is_winding_up == run->is_winding_up, WHOLE_RUN);
    sim_foreach_task (task)
    {
        sim_require(twin.open_parents[task] == run->open_parents[task] && twin.marks[task] == run->marks[task], task);
        sim_require(ds_attempt_need(&twin, task) == sim.tasks[task].need, task);
        sim_require(ds_attempt_deadline(&twin, task) == sim.tasks[task].deadline, task);
    }
}

void
sim_read_rows(Run *run, const Run *stored)
{
    run->rules = stored->rules;
    run->state = stored->state;
    run->start_time = stored->start_time;
    run->restart_time = stored->restart_time;
    run->end_time = stored->end_time;
    run->is_dry = stored->is_dry;
    run->is_retrying = stored->is_retrying;
    run->is_timed_out = stored->is_timed_out;
    memcpy(run->is_left_out, stored->is_left_out, sizeof(bool) * sim.task_count);
    sim_foreach_task (task)
        run->attempts[task] = sim.tasks[task].row;
}

void
sim_check_step(void)
{
    Model model = sim_model();

    sim_foreach_task (task)
    {
        check_the_master_heard_all(task);
        check_attempt(&model, task);
    }
    check_run(&model);
    check_a_reload_changes_nothing();
}
