/*
 * check.c: walks a dependency's tree, and connects the core to the tables for each item.
 *
 * One snapshot serves a whole check, so that a run is never seen before a restart and its tasks after it.  Masters run
 * this, so the work is bounded: a check that would go past a limit fails.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "extension/dependency/explain.h"
#include "extension/dependency/period_runs.h"
#include "extension/dependency/reasons.h"
#include "extension/shared/zone.h"

#define MAX_PERIODS 20000
#define MAX_RUNS_READ 100000
#define MAX_TASKS_READ 1000000

typedef struct Check
{
    const Dependent *dependent;
    Zone zone;
    bool explains;
    MemoryContext caller_context;
    MemoryContext period_context; /* current while an item is judged, and reset for each period */
    int periods_left;
    Allowance allowance;
    bool any_is_restarting;
    Judgement judgement;
    List *explanations;
} Check;

typedef struct ItemCheck
{
    Check *check;
    const DependsOn *item;
    Upstream upstream;
    DateInterval span;
    RunFetch fetch;
    Micros first_run_time; /* NO_TIME until it is needed */
} ItemCheck;

static const Period no_period = {NO_TIME, NO_TIME, NO_TIME};

static void
record(ItemCheck *state, Period period, int64 run_id, Verdict verdict, const char *reason)
{
    Check *check = state->check;
    MemoryContext previous_context = MemoryContextSwitchTo(check->caller_context);

    if (verdict == VERDICT_FAILED && check->judgement.reason == NULL)
        check->judgement.reason = ds_dependency_failure(state->item, &check->zone, period, reason);
    if (check->explains)
    {
        PeriodExplanation *explanation = palloc(sizeof(PeriodExplanation));

        *explanation = (PeriodExplanation){
            .process = state->item->process,
            .task = state->item->task,
            .process_code = state->upstream.process_code,
            .from = period.from,
            .until = period.until == END_OF_TIME ? NO_TIME : period.until,
            .fire_time = period.fire_time,
            .run_id = run_id,
            .result = verdict,
            .reason = pstrdup(reason),
            .holds_up = verdict == VERDICT_WAITING,
        };
        check->explanations = lappend(check->explanations, explanation);
    }
    MemoryContextSwitchTo(previous_context);
}

/* No upstream's commit can mend these, so on_failure => 'wait' does not apply. */
static Verdict
give_up(ItemCheck *state, const char *reason)
{
    state->check->judgement.reason = NULL;
    record(state, no_period, 0, VERDICT_FAILED, reason);
    return VERDICT_FAILED;
}

/* Returns NULL if none has been passed. */
static const char *
passed_limit(const Check *check)
{
    if (check->periods_left < 0)
        return "a check may cover at most " CppAsString2(MAX_PERIODS) " periods; use a shorter date value";
    if (check->allowance.runs < 0)
        return "a check may read at most " CppAsString2(MAX_RUNS_READ) " runs; use a shorter date value";
    if (check->allowance.tasks < 0)
        return "a check may read at most " CppAsString2(MAX_TASKS_READ) " tasks; depend on single tasks";
    return NULL;
}

static void
note_held_runs(ItemCheck *state)
{
    Check *check = state->check;
    MemoryContext previous_context = MemoryContextSwitchTo(check->caller_context);
    ListCell *cell;

    foreach (cell, state->fetch.runs)
    {
        const StoredRun *stored = lfirst(cell);

        if (stored->run.is_awaited && stored->gate == GATE_BACKFILL &&
            stored->run.backfill_id == check->dependent->backfill_id)
        {
            int64 *id = palloc(sizeof(int64));

            *id = stored->run.id;
            check->judgement.held_run_ids = lappend(check->judgement.held_run_ids, id);
        }
    }
    MemoryContextSwitchTo(previous_context);
}

static bool
observe(void *data, Period period, Ruling ruling, Verdict verdict)
{
    ItemCheck *state = data;
    Check *check = state->check;

    check->periods_left--;
    if (passed_limit(check) != NULL)
        return false;
    if (verdict == VERDICT_WAITING)
        note_held_runs(state);

    /* An attempt's error is read by roles that may not read the upstream, so it names only what the definition does. */
    if (!check->explains && state->item->task == NULL && verdict == VERDICT_FAILED &&
        state->upstream.process_code != check->dependent->process_code)
        ruling.task_code = 0;
    if (check->explains || (verdict == VERDICT_FAILED && check->judgement.reason == NULL))
        record(state, period.from < period.until ? period : no_period, ruling.run != NULL ? ruling.run->id : 0, verdict,
               ds_ruling_reason(state->item, &state->upstream, &check->zone, period, ruling));
    return true;
}

static PeriodRuns
runs_in(void *data, Period period)
{
    ItemCheck *state = data;

    MemoryContextReset(state->check->period_context);
    state->fetch = (RunFetch){
        .process_code = state->upstream.process_code,
        .task = state->item->task,
        .period = period,
        .allowance = &state->check->allowance,
        .may_be_restarting = state->check->any_is_restarting,
    };
    return ds_fetch_runs(&state->fetch);
}

static bool
was_skipped(void *data, Micros fire_time)
{
    return ds_skip_reason(((ItemCheck *) data)->upstream.process_code, fire_time) != NULL;
}

static bool
has_run_before(void *data, Micros instant)
{
    ItemCheck *state = data;

    if (state->first_run_time == NO_TIME)
        state->first_run_time =
            ds_first_run_time(state->upstream.process_code, state->check->dependent->backfill_id, state->span.until);
    return state->first_run_time < instant;
}

static void *
allocate(size_t size)
{
    return palloc0(size);
}

static Verdict
judge_periods(ItemCheck *state, PeriodCursor periods, bool is_own_process)
{
    Check *check = state->check;
    Demand demand = {
        .task_code = state->upstream.task_code,
        .requirement = state->item->requirement,
        .waits_out_failure = state->item->waits_out_failure,
        .wants_every_period = check->explains,
        .backfill_id = check->dependent->backfill_id,
        .own_run_id = is_own_process ? check->dependent->run_id : 0,
        .own_task_code = is_own_process ? check->dependent->task_code : 0,
    };
    Inquiry inquiry = {
        .runs_in = runs_in,
        .was_skipped = was_skipped,
        .schedule_start = ds_schedule_began(&state->upstream.history),
        .has_run_before = has_run_before,
        .observe = observe,
        .allocate = allocate,
        .data = state,
    };
    int left_before = check->periods_left;

    MemoryContextSwitchTo(check->period_context);

    Verdict verdict = ds_judge_item(&demand, periods, &inquiry);

    MemoryContextSwitchTo(check->caller_context);

    /* Passing over an interval with no fire time is work too. */
    if (demand.requirement == REQUIRE_SCHEDULED)
        check->periods_left = Min(check->periods_left, left_before - periods.intervals.count);
    return passed_limit(check) != NULL ? give_up(state, passed_limit(check)) : verdict;
}

static Upstream
find_upstream(const Dependent *dependent, const DependsOn *item)
{
    if (dependent->upstreams == NULL)
        return ds_look_up_upstream(item, dependent->reader, dependent->process_code);
    return *ds_cached_upstream(dependent->upstreams, item, dependent->reader, dependent->process_code);
}

static Verdict
judge_item(Check *check, const DependsOn *item)
{
    const Dependent *dependent = check->dependent;
    ItemCheck state = {
        .check = check,
        .item = item,
        .upstream = find_upstream(dependent, item),
        .first_run_time = NO_TIME,
    };
    bool is_own_process = state.upstream.process_code == dependent->process_code;
    PeriodCursor periods;

    if (state.upstream.process_code == 0)
        return give_up(&state, "the process does not exist, or this one's owner may not read it");
    if (item->task != NULL && state.upstream.task_code == 0)
        return give_up(&state, psprintf("the process has no task \"%s\"", item->task));

    /* Each item loads its upstream's schedules, which cost as runs do. */
    check->allowance.runs -= state.upstream.history.count;
    if (passed_limit(check) != NULL)
        return give_up(&state, passed_limit(check));
    if (!ds_item_periods(item, &state.upstream.history, &check->zone, dependent->business_time,
                         is_own_process ? dependent->business_time : NO_TIME, &periods))
        return give_up(&state, "its periods lie outside the years 1 to 9999");

    /* Even an empty span is read, since a new schedule can give it a period. */
    UpstreamRead *read = palloc(sizeof(UpstreamRead));

    state.span = periods.span;
    *read = (UpstreamRead){state.upstream.process_code, state.upstream.task_code, state.span.start, state.span.until};
    check->judgement.reads = lappend(check->judgement.reads, read);
    return judge_periods(&state, periods, is_own_process);
}

/* A branch that is decided holds nothing up, and one that has not failed gives no reason. */
static Verdict
judge_tree(Check *check, const DependencyTree *tree)
{
    char *earlier_reason = check->judgement.reason;
    int earlier_held = list_length(check->judgement.held_run_ids);
    int earlier_explanations = list_length(check->explanations);
    Verdict verdict = tree->item != NULL ? judge_item(check, tree->item) : ds_verdict_of_none(tree->junction);
    ListCell *cell;

    CHECK_FOR_INTERRUPTS();
    foreach (cell, tree->operands)
        if (check->explains || !ds_verdict_is_final(tree->junction, verdict))
            verdict = ds_verdict_join(tree->junction, verdict, judge_tree(check, lfirst(cell)));

    if (verdict != VERDICT_FAILED)
        check->judgement.reason = earlier_reason;
    if (verdict != VERDICT_WAITING)
    {
        check->judgement.held_run_ids = list_truncate(check->judgement.held_run_ids, earlier_held);
        for_each_from(cell, check->explanations, earlier_explanations)((PeriodExplanation *) lfirst(cell))->holds_up =
            false;
    }
    return verdict;
}

static Check
run_check(JsonbContainer *action, const Dependent *dependent, bool explains)
{
    Check check = {
        .dependent = dependent,
        .zone = ds_zone(dependent->time_zone),
        .explains = explains,
        .caller_context = CurrentMemoryContext,
        .period_context = AllocSetContextCreate(CurrentMemoryContext, "dsched period", ALLOCSET_DEFAULT_SIZES),
        .periods_left = MAX_PERIODS,
        .allowance = {.runs = MAX_RUNS_READ, .tasks = MAX_TASKS_READ},
    };

    CommandCounterIncrement();
    PushActiveSnapshot(GetTransactionSnapshot());
    check.any_is_restarting = ds_any_run_is_restarting();
    check.judgement.verdict = judge_tree(&check, ds_read_dependency_tree(action));
    PopActiveSnapshot();
    MemoryContextDelete(check.period_context);
    return check;
}

Judgement
ds_judge_dependency(JsonbContainer *action, const Dependent *dependent)
{
    return run_check(action, dependent, false).judgement;
}

List *
ds_explain_dependency_periods(JsonbContainer *action, const Dependent *dependent)
{
    return run_check(action, dependent, true).explanations;
}
