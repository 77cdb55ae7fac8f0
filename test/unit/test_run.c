/* test_run.c: the run's state machine, case by case. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "arena.h"
#include "core/run.h"

#define SECOND MICROS_PER_SECOND

/* A diamond. */
enum
{
    TOP,
    LEFT,
    RIGHT,
    BOTTOM,
    TASK_COUNT
};

static Rules rules;
static Run run;

static void
ignore(Run *changed, int task)
{
}

static const RunObserver observer = {ignore, ignore};

static int
make_run(void **state)
{
    static const Edge edges[] = {{TOP, LEFT}, {TOP, RIGHT}, {LEFT, BOTTOM}, {RIGHT, BOTTOM}};

    rules = (Rules){.dag = ds_dag_build(TASK_COUNT, edges, DS_LENGTH(edges), arena_allocate),
                    .tasks = arena_allocate(sizeof(TaskRules) * TASK_COUNT)};
    ds_run_init(&run, &rules, &observer, arena_allocate);
    return 0;
}

static int
check_moves(void **state)
{
    arena_reset(state);
    return run.illegal_moves;
}

static void
launch(int task, Micros now)
{
    assert_int_equal(ds_attempt_need(&run, task), NEED_DISPATCH);
    ds_attempt_dispatched(&run, task);
    ds_attempt_started(&run, task, now);
}

static void
execute(int task, Outcome outcome, Micros now)
{
    launch(task, now);
    ds_attempt_ended(&run, task, outcome, now, now);
}

static void
test_a_join_waits_for_all_its_parents(void **state)
{
    assert_true(ds_run_begin(&run, 0));
    execute(TOP, OUTCOME_SUCCEEDED, 1);
    execute(LEFT, OUTCOME_SUCCEEDED, 2);
    assert_int_equal(run.attempts[BOTTOM].state, ATTEMPT_NONE);
    execute(RIGHT, OUTCOME_SUCCEEDED, 3);
    execute(BOTTOM, OUTCOME_SUCCEEDED, 4);
    assert_int_equal(run.state, RUN_SUCCESS);
    assert_int_equal(run.end_time, 4);
    assert_false(ds_run_stop(&run, 5));
}

static void
test_a_failure_blocks_only_its_descendants(void **state)
{
    ds_run_begin(&run, 0);
    execute(TOP, OUTCOME_SUCCEEDED, 1);
    execute(LEFT, OUTCOME_FAILED, 2);
    assert_int_equal(run.state, RUN_RUNNING);
    execute(RIGHT, OUTCOME_SUCCEEDED, 3);
    assert_int_equal(run.attempts[BOTTOM].state, ATTEMPT_NONE);
    assert_int_equal(run.state, RUN_FAILURE);
}

static void
test_each_retry_waits_longer_by_the_backoff(void **state)
{
    Micros now = 0;

    rules.tasks[TOP] = (TaskRules){.retries = 3, .retry_interval = 10 * SECOND, .retry_backoff = 2};
    ds_run_begin(&run, now);
    for (Micros wait = 10 * SECOND; wait <= 40 * SECOND; wait *= 2)
    {
        execute(TOP, OUTCOME_FAILED, now);
        now += wait;
        assert_int_equal(ds_attempt_deadline(&run, TOP), now);
        ds_attempt_deadline_passed(&run, TOP, now);
    }
    execute(TOP, OUTCOME_FAILED, now);
    assert_int_equal(run.attempts[TOP].number, 4);
    assert_int_equal(run.state, RUN_FAILURE);
}

static void
test_a_huge_backoff_does_not_overflow(void **state)
{
    rules.tasks[TOP] = (TaskRules){.retries = 1000, .retry_interval = SECOND, .retry_backoff = 1e300};
    ds_run_begin(&run, 0);
    run.attempts[TOP].retries_used = 999;
    execute(TOP, OUTCOME_FAILED, 0);
    assert_int_equal(ds_attempt_deadline(&run, TOP), SECOND * 86400 * 365 * 100);
}

static void
test_endless_retries_without_an_interval_slow_down(void **state)
{
    rules.tasks[TOP] = (TaskRules){.retries = 1000, .retry_backoff = 1};
    ds_run_begin(&run, 0);
    for (int i = 0; i < 11; i++)
        execute(TOP, OUTCOME_FAILED, 0);
    assert_int_equal(ds_attempt_deadline(&run, TOP), SECOND / 10);
}

static void
test_a_loss_uses_no_retry_and_the_third_in_a_row_fails(void **state)
{
    rules.tasks[TOP] = (TaskRules){.retries = 1, .retry_backoff = 1, .retry_if_lost = true};
    ds_run_begin(&run, 0);
    execute(TOP, OUTCOME_LOST, 1);
    execute(TOP, OUTCOME_LOST, 2);
    execute(TOP, OUTCOME_FAILED, 3);
    execute(TOP, OUTCOME_LOST, 4);
    execute(TOP, OUTCOME_LOST, 5);
    assert_int_equal(run.state, RUN_RUNNING);
    execute(TOP, OUTCOME_LOST, 6);
    assert_int_equal(run.state, RUN_FAILURE);
}

static void
test_a_timeout_fails_the_attempt_only_once_its_work_has_ended(void **state)
{
    rules.tasks[TOP].timeout = 5 * SECOND;
    ds_run_begin(&run, 0);
    launch(TOP, SECOND);
    assert_int_equal(ds_attempt_deadline(&run, TOP), 6 * SECOND);
    ds_attempt_deadline_passed(&run, TOP, 6 * SECOND);
    assert_int_equal(ds_attempt_need(&run, TOP), NEED_CANCEL);
    ds_attempt_ended(&run, TOP, OUTCOME_CANCELED, 7 * SECOND, 7 * SECOND);
    assert_int_equal(run.attempts[TOP].state, ATTEMPT_FAILURE);
}

static void
test_work_that_beats_a_stop_stays_a_success(void **state)
{
    ds_run_begin(&run, 0);
    execute(TOP, OUTCOME_SUCCEEDED, 1);
    launch(LEFT, 2);
    assert_true(ds_run_stop(&run, 3));
    assert_int_equal(run.attempts[RIGHT].state, ATTEMPT_KILLED);
    assert_int_equal(run.state, RUN_STOPPING);
    ds_attempt_ended(&run, LEFT, OUTCOME_SUCCEEDED, 4, 4);
    assert_int_equal(run.attempts[LEFT].state, ATTEMPT_SUCCESS);
    assert_int_equal(run.state, RUN_STOPPED);
}

static void
test_an_attempt_that_never_began_is_queued_again(void **state)
{
    ds_run_begin(&run, 0);
    ds_attempt_dispatched(&run, TOP);
    ds_attempt_ended(&run, TOP, OUTCOME_NEVER_BEGAN, 1, 1);
    assert_int_equal(ds_attempt_need(&run, TOP), NEED_DISPATCH);
    assert_int_equal(run.attempts[TOP].number, 1);
}

static void
assert_state(int task, AttemptState expected)
{
    assert_string_equal(ds_attempt_state_name(run.attempts[task].state), ds_attempt_state_name(expected));
}

/* TOP chooses between LEFT and RIGHT. */
static void
make_switch(void)
{
    static int left = LEFT;
    static int right = RIGHT;
    static TaskList branches[] = {{1, &left}, {1, &right}};

    rules.tasks[TOP] = (TaskRules){.branch_count = 2, .branches = branches};
}

static void
make_conditions(int task, TestKind kind, int tested)
{
    static TaskList branches[2];
    static Test test;

    test = (Test){.kind = kind, .task = tested};
    rules.tasks[task] = (TaskRules){.kind = TASK_CONDITIONS, .branch_count = 2, .branches = branches, .test = &test};
}

static void
choose(int branch)
{
    launch(TOP, 1);
    ds_attempt_chose(&run, TOP, branch);
    ds_attempt_ended(&run, TOP, OUTCOME_SUCCEEDED, 1, 1);
}

static void
begin_and_pass_top(void)
{
    assert_true(ds_run_begin(&run, 0));
    execute(TOP, OUTCOME_SUCCEEDED, 1);
}

static void
test_a_losing_branch_is_skipped_and_the_join_runs(void **state)
{
    make_switch();
    ds_run_begin(&run, 0);
    choose(0);
    assert_state(RIGHT, ATTEMPT_SKIPPED);
    execute(LEFT, OUTCOME_SUCCEEDED, 2);
    execute(BOTTOM, OUTCOME_SUCCEEDED, 3);
    assert_int_equal(run.state, RUN_SUCCESS);
}

static void
test_a_task_is_skipped_when_all_its_parents_are(void **state)
{
    static int both[] = {LEFT, RIGHT};
    static TaskList branches[] = {{2, both}, {0, NULL}};

    rules.tasks[TOP] = (TaskRules){.branch_count = 2, .branches = branches};
    rules.tasks[LEFT].is_disabled = true;
    ds_run_begin(&run, 0);
    choose(LAST_BRANCH);
    assert_state(BOTTOM, ATTEMPT_SKIPPED);
    assert_int_equal(run.state, RUN_SUCCESS);
}

static void
test_a_rerun_switch_takes_back_its_skips(void **state)
{
    make_switch();
    ds_run_begin(&run, 0);
    choose(0);
    execute(LEFT, OUTCOME_FAILED, 2);
    assert_true(ds_run_rerun(&run, NULL, 3));
    ds_run_begin(&run, 3);
    choose(LAST_BRANCH);
    assert_state(LEFT, ATTEMPT_SKIPPED);
    assert_state(RIGHT, ATTEMPT_SUBMITTED);
}

static void
test_disabled_and_left_out_tasks_are_passed_through(void **state)
{
    rules.tasks[TOP].is_disabled = true;
    run.is_left_out[LEFT] = true;
    ds_run_begin(&run, 0);
    execute(RIGHT, OUTCOME_SUCCEEDED, 1);
    execute(BOTTOM, OUTCOME_SUCCEEDED, 2);
    assert_int_equal(run.state, RUN_SUCCESS);
}

static void
test_a_handled_failure_ends_nothing_and_the_run_succeeds(void **state)
{
    rules.ends_on_failure = true;
    make_conditions(BOTTOM, TEST_FAILED, LEFT);
    begin_and_pass_top();
    execute(LEFT, OUTCOME_FAILED, 2);
    execute(RIGHT, OUTCOME_SUCCEEDED, 3);
    assert_int_equal(run.attempts[BOTTOM].branch, 0);
    assert_int_equal(run.state, RUN_SUCCESS);
}

static void
test_conditions_see_a_failure_through_the_skips_that_it_causes(void **state)
{
    make_conditions(BOTTOM, TEST_SUCCEEDED, TOP);
    ds_run_begin(&run, 0);
    execute(TOP, OUTCOME_FAILED, 1);
    assert_state(LEFT, ATTEMPT_SKIPPED);
    assert_state(BOTTOM, ATTEMPT_SUCCESS);
    assert_int_equal(run.attempts[BOTTOM].branch, LAST_BRANCH);
}

static void
test_a_disabled_task_on_a_losing_branch_has_not_succeeded(void **state)
{
    make_switch();
    make_conditions(BOTTOM, TEST_SUCCEEDED, RIGHT);
    rules.tasks[RIGHT].is_disabled = true;
    ds_run_begin(&run, 0);
    choose(0);
    execute(LEFT, OUTCOME_SUCCEEDED, 2);
    assert_int_equal(run.attempts[BOTTOM].branch, LAST_BRANCH);
}

static void
test_delayed_conditions_do_not_judge_a_task_that_is_running_again(void **state)
{
    make_conditions(BOTTOM, TEST_SUCCEEDED, LEFT);
    rules.tasks[BOTTOM].delay = SECOND;
    begin_and_pass_top();
    execute(LEFT, OUTCOME_FAILED, 2);
    execute(RIGHT, OUTCOME_SUCCEEDED, 3);
    assert_true(ds_run_retry(&run, 4));
    assert_int_equal(ds_attempt_deadline(&run, BOTTOM), NO_TIME);
    execute(LEFT, OUTCOME_SUCCEEDED, 5);
    ds_attempt_deadline_passed(&run, BOTTOM, ds_attempt_deadline(&run, BOTTOM));
    assert_int_equal(run.attempts[BOTTOM].branch, 0);
}

static void
test_on_failure_end_stops_the_siblings_and_a_force_revives_them(void **state)
{
    rules.ends_on_failure = true;
    begin_and_pass_top();
    execute(LEFT, OUTCOME_FAILED, 2);
    assert_state(RIGHT, ATTEMPT_KILLED);
    assert_int_equal(run.state, RUN_FAILURE);
    assert_false(ds_run_force_success(&run, TOP, 3));
    assert_true(ds_run_force_success(&run, LEFT, 3));
    ds_run_begin(&run, 3);
    execute(RIGHT, OUTCOME_SUCCEEDED, 4);
    assert_state(BOTTOM, ATTEMPT_SUBMITTED);
}

static void
test_a_force_while_pausing_revives_the_siblings_too(void **state)
{
    rules.dag = ds_dag_build(TASK_COUNT, NULL, 0, arena_allocate);
    rules.ends_on_failure = true;
    ds_run_begin(&run, 0);
    launch(RIGHT, 1);
    execute(LEFT, OUTCOME_FAILED, 2);
    assert_true(ds_run_pause(&run, 3));
    assert_true(ds_run_force_success(&run, LEFT, 4));
    ds_attempt_ended(&run, RIGHT, OUTCOME_SUCCEEDED, 5, 5);
    assert_int_equal(run.state, RUN_PAUSED);
}

static void
test_a_retry_leaves_a_running_sibling_alone(void **state)
{
    begin_and_pass_top();
    launch(RIGHT, 2);
    execute(LEFT, OUTCOME_FAILED, 2);
    assert_false(ds_run_rerun(&run, NULL, 3));
    assert_true(ds_run_retry(&run, 3));
    assert_int_equal(run.attempts[LEFT].number, 2);
    assert_int_equal(run.attempts[TOP].number, 1);
    assert_int_equal(ds_attempt_need(&run, RIGHT), NEED_RESULT);
}

static void
test_a_pause_lets_work_end_and_starts_no_more(void **state)
{
    ds_run_begin(&run, 0);
    launch(TOP, 1);
    assert_true(ds_run_pause(&run, 2));
    ds_attempt_ended(&run, TOP, OUTCOME_SUCCEEDED, 3, 3);
    assert_int_equal(run.state, RUN_PAUSED);
    assert_state(LEFT, ATTEMPT_NONE);
    assert_true(ds_run_resume(&run, 4));
    ds_run_begin(&run, 4);
    assert_int_equal(ds_attempt_need(&run, LEFT), NEED_DISPATCH);
}

static void
test_a_run_that_timed_out_gets_its_time_anew_on_a_retry(void **state)
{
    rules.timeout = SECOND;
    ds_run_begin(&run, 0);
    ds_run_deadline_passed(&run, SECOND);
    assert_int_equal(run.state, RUN_FAILURE);
    assert_true(ds_run_retry(&run, 5 * SECOND));
    ds_run_begin(&run, 5 * SECOND);
    assert_int_equal(ds_run_deadline(&run), 6 * SECOND);
}

static void
test_child_runs_that_never_began_are_queued_again(void **state)
{
    rules.tasks[TOP] = (TaskRules){.kind = TASK_CHILDREN, .timeout = SECOND};
    ds_run_begin(&run, 0);
    ds_attempt_dispatched(&run, TOP);
    ds_attempt_ended(&run, TOP, OUTCOME_NEVER_BEGAN, 1, 1);
    assert_state(TOP, ATTEMPT_SUBMITTED);
    assert_int_equal(ds_attempt_deadline(&run, TOP), NO_TIME);
}

static Attempt last_retired;

static void
remember(Run *changed, int task)
{
    last_retired = changed->attempts[task];
}

static void
test_a_discarded_attempt_with_paused_child_runs_is_ended(void **state)
{
    static const RunObserver remembering = {ignore, remember};

    run.observer = &remembering;
    rules.tasks[TOP].kind = TASK_CHILDREN;
    ds_run_begin(&run, 0);
    launch(TOP, 1);
    ds_run_pause(&run, 2);
    ds_attempt_ended(&run, TOP, OUTCOME_NOT_YET, 3, 3);
    ds_attempt_discard(&run, TOP, 4);
    assert_int_equal(last_retired.state, ATTEMPT_KILLED);
    assert_false(last_retired.is_out);
}

static void
test_a_task_that_a_new_version_disables_is_tried_no_more(void **state)
{
    rules.tasks[LEFT].kind = TASK_WAIT;
    rules.tasks[RIGHT] = (TaskRules){.retries = 1, .retry_backoff = 1};
    begin_and_pass_top();
    launch(RIGHT, 2);
    rules.tasks[LEFT].is_disabled = rules.tasks[RIGHT].is_disabled = true;
    ds_run_restore(&run, 3);
    assert_state(LEFT, ATTEMPT_KILLED);
    ds_attempt_ended(&run, RIGHT, OUTCOME_FAILED, 4, 4);
    execute(BOTTOM, OUTCOME_SUCCEEDED, 5);
    assert_int_equal(run.state, RUN_SUCCESS);
}

static void
test_a_short_allowance_goes_to_the_highest_priority(void **state)
{
    rules.tasks[LEFT].priority = 2;
    ds_run_begin(&run, 0);
    run.allowance = 1;
    execute(TOP, OUTCOME_SUCCEEDED, 1);
    assert_state(LEFT, ATTEMPT_NONE);
    assert_state(RIGHT, ATTEMPT_SUBMITTED);
    run.allowance = 1;
    ds_run_work_off(&run, 2);
    assert_state(LEFT, ATTEMPT_SUBMITTED);
}

static void
test_a_retry_in_steps_spares_a_failure_that_comes_after_it(void **state)
{
    begin_and_pass_top();
    execute(LEFT, OUTCOME_FAILED, 2);
    launch(RIGHT, 2);
    run.allowance = 0;
    assert_true(ds_run_retry(&run, 3));
    ds_attempt_ended(&run, RIGHT, OUTCOME_LOST, 4, 4);
    run.allowance = INT64_MAX;
    ds_run_work_off(&run, 5);
    assert_state(LEFT, ATTEMPT_SUBMITTED);
    assert_state(RIGHT, ATTEMPT_LOST);
}

static void
test_a_failure_can_be_forced_after_a_stop_cut_its_retry_short(void **state)
{
    begin_and_pass_top();
    execute(LEFT, OUTCOME_FAILED, 2);
    execute(RIGHT, OUTCOME_FAILED, 2);
    ds_run_retry(&run, 3);
    run.allowance = 1;
    ds_run_begin(&run, 3);
    ds_run_stop(&run, 4);
    assert_state(LEFT, ATTEMPT_NONE);
    assert_true(ds_run_force_success(&run, LEFT, 5));
    assert_true(ds_run_force_success(&run, RIGHT, 5));
    assert_false(ds_run_force_success(&run, BOTTOM, 5));
    assert_state(LEFT, ATTEMPT_FORCED_SUCCESS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_run, check_moves)

int
main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_join_waits_for_all_its_parents),
        TEST(test_a_failure_blocks_only_its_descendants),
        TEST(test_each_retry_waits_longer_by_the_backoff),
        TEST(test_a_huge_backoff_does_not_overflow),
        TEST(test_endless_retries_without_an_interval_slow_down),
        TEST(test_a_loss_uses_no_retry_and_the_third_in_a_row_fails),
        TEST(test_a_timeout_fails_the_attempt_only_once_its_work_has_ended),
        TEST(test_work_that_beats_a_stop_stays_a_success),
        TEST(test_an_attempt_that_never_began_is_queued_again),
        TEST(test_a_losing_branch_is_skipped_and_the_join_runs),
        TEST(test_a_task_is_skipped_when_all_its_parents_are),
        TEST(test_a_rerun_switch_takes_back_its_skips),
        TEST(test_disabled_and_left_out_tasks_are_passed_through),
        TEST(test_a_handled_failure_ends_nothing_and_the_run_succeeds),
        TEST(test_conditions_see_a_failure_through_the_skips_that_it_causes),
        TEST(test_a_disabled_task_on_a_losing_branch_has_not_succeeded),
        TEST(test_delayed_conditions_do_not_judge_a_task_that_is_running_again),
        TEST(test_on_failure_end_stops_the_siblings_and_a_force_revives_them),
        TEST(test_a_force_while_pausing_revives_the_siblings_too),
        TEST(test_a_retry_leaves_a_running_sibling_alone),
        TEST(test_a_pause_lets_work_end_and_starts_no_more),
        TEST(test_a_run_that_timed_out_gets_its_time_anew_on_a_retry),
        TEST(test_child_runs_that_never_began_are_queued_again),
        TEST(test_a_discarded_attempt_with_paused_child_runs_is_ended),
        TEST(test_a_task_that_a_new_version_disables_is_tried_no_more),
        TEST(test_a_short_allowance_goes_to_the_highest_priority),
        TEST(test_a_retry_in_steps_spares_a_failure_that_comes_after_it),
        TEST(test_a_failure_can_be_forced_after_a_stop_cut_its_retry_short),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
