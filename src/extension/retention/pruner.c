/*
 * pruner.c: a round takes each sweep in turn as far as its cutoff.
 *
 * A sweep goes on from where its last round ended.  It starts over, for the rows that it kept, only after a pause in
 * proportion to their number, so however many they are they take the same small share of the time.  The cost of finding
 * what unfinished runs need is bounded in the same way.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "extension/retention/pruner.h"
#include "extension/retention/sweeps.h"
#include "extension/settings.h"

#define PAUSE_PER_KEPT_ROW_US 1000

/* Needs are used for, and a round then waits for, this many times as long as they took to gather. */
#define NEEDS_LIFE_FACTOR 30

typedef struct Stage
{
    SweepStep *step;
    const int *retention_s;
    bool (*has_old_rows)(const Sweep *, TimestampTz); /* for a step that takes needs */
} Stage;

/* What a removed run has left is owed whatever the settings now say. */
static const int no_retention_s = 0;

static const Stage stages[] = {
    {ds_sweep_remains, &no_retention_s},
    {ds_sweep_logs, &ds_log_retention_s},
    {ds_sweep_runs, &ds_history_retention_s, ds_has_old_runs},
    {ds_sweep_skips, &ds_history_retention_s, ds_has_old_skips},
    {ds_sweep_backfills, &ds_history_retention_s},
    {ds_sweep_alerts, &ds_history_retention_s},
    {ds_sweep_error_commands, &ds_history_retention_s},
};

typedef struct Progress
{
    Sweep sweep;
    bool has_started_over; /* in this round */
    TimestampTz start_over_time;
} Progress;

struct Pruner
{
    MemoryContext context;
    bool is_thorough;
    bool is_in_round;
    TimestampTz round_time;
    size_t stage;
    Progress progress[lengthof(stages)];
    int64 runs_pruned;
    Needs *needs;
    bool needs_are_complete;
    int64 gathering_us;
    TimestampTz stale_time;
};

Pruner *
ds_pruner_create(MemoryContext context, bool is_thorough)
{
    Pruner *pruner = MemoryContextAlloc(context, sizeof(Pruner));

    *pruner = (Pruner){.context = context, .is_thorough = is_thorough};
    return pruner;
}

int64
ds_runs_pruned(const Pruner *pruner)
{
    return pruner->runs_pruned;
}

static void
begin_round(Pruner *pruner, TimestampTz now)
{
    for (size_t stage = 0; stage < lengthof(stages); stage++)
    {
        Progress *progress = &pruner->progress[stage];

        progress->has_started_over = pruner->is_thorough || now >= progress->start_over_time;
        if (progress->has_started_over)
            progress->sweep = SWEEP_START;
    }
    pruner->is_in_round = true;

    /* A thorough pruner keeps its cutoffs, or under load it would always find more. */
    if (!pruner->is_thorough || pruner->round_time == 0)
        pruner->round_time = now;
    pruner->stage = 0;
}

static void
forget_needs(Pruner *pruner)
{
    if (pruner->needs != NULL)
        ds_needs_free(pruner->needs);
    pruner->needs = NULL;
    pruner->needs_are_complete = false;
}

void
ds_end_round(Pruner *pruner)
{
    forget_needs(pruner);
    pruner->is_in_round = false;
}

/* Returns true when they are ready.  They are gathered anew during a long round, since runs start meanwhile. */
static bool
prepare_needs(Pruner *pruner, TimestampTz now)
{
    if (pruner->needs_are_complete && now <= pruner->stale_time)
        return true;
    if (pruner->needs == NULL || pruner->needs_are_complete)
    {
        forget_needs(pruner);
        pruner->needs = ds_needs_create(pruner->context);
        pruner->gathering_us = 0;
    }
    pruner->needs_are_complete = ds_gather_needs(pruner->needs);
    pruner->gathering_us += GetCurrentTimestamp() - now;
    pruner->stale_time = now + NEEDS_LIFE_FACTOR * pruner->gathering_us;
    return pruner->needs_are_complete;
}

/* Returns true if the stage may have more. */
static bool
step_stage(Pruner *pruner, TimestampTz now)
{
    const Stage *stage = &stages[pruner->stage];
    Sweep *sweep = &pruner->progress[pruner->stage].sweep;
    TimestampTz cutoff = pruner->round_time - *stage->retention_s * USECS_PER_SEC;

    if (*stage->retention_s == RETAIN_FOREVER)
        return false;
    if (stage->has_old_rows != NULL)
    {
        if (pruner->needs == NULL && !stage->has_old_rows(sweep, cutoff))
            return false;
        if (!prepare_needs(pruner, now))
            return true;
    }

    int64 removed_before = sweep->removed;
    bool has_more = stage->step(sweep, &(SweepCall){cutoff, pruner->needs, pruner->is_thorough});

    if (stage->step == ds_sweep_runs)
        pruner->runs_pruned += sweep->removed - removed_before;
    return has_more;
}

bool
ds_prune_step(Pruner *pruner)
{
    TimestampTz now = GetCurrentTimestamp();

    if (!pruner->is_in_round)
    {
        if (!pruner->is_thorough && now < pruner->stale_time)
            return false;
        begin_round(pruner, now);
    }
    if (step_stage(pruner, now))
        return true;

    Progress *progress = &pruner->progress[pruner->stage];

    if (progress->has_started_over)
        progress->start_over_time = now + progress->sweep.kept * PAUSE_PER_KEPT_ROW_US;
    if (++pruner->stage == lengthof(stages))
        ds_end_round(pruner);
    return pruner->is_in_round;
}
