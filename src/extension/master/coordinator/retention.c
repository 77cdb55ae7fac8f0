/* retention.c: prunes history in short turns, and leaves most of the master's time to its runs. */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "extension/master/context.h"
#include "extension/master/coordinator/duties.h"
#include "extension/retention/pruner.h"
#include "extension/settings.h"

#define REST_US 8000
#define LONGEST_TURN_US 12000

/*
 * A turn lasts half as long as the rest before it, which a busy master's passes draw out.  So retention keeps a third
 * of the time under any load, and removing a run takes far less than half of what driving it did.
 */
static int64
turn_length_us(TimestampTz rest_start_time, TimestampTz now)
{
    int64 rest_us = rest_start_time == NO_TIME ? REST_US : Max(now - rest_start_time, REST_US);

    return Min(rest_us / 2, LONGEST_TURN_US);
}

/* The sweep begins a round too, so this matters only for a retention of a few seconds. */
static TimestampTz
next_round_time(TimestampTz now, int retention_s)
{
    return retention_s == RETAIN_FOREVER ? NO_TIME : now + Max(retention_s, 1) * USECS_PER_SEC;
}

TimestampTz
ds_apply_retention(const DutyCall *call)
{
    static Pruner *pruner;
    static TimestampTz rest_start_time = NO_TIME; /* within a round */
    TimestampTz now = GetCurrentTimestamp();
    TimestampTz until = now + turn_length_us(rest_start_time, now);

    rest_start_time = NO_TIME;
    if (pruner == NULL)
        pruner = ds_pruner_create(TopMemoryContext, false);
    if (!call->may_start)
    {
        ds_end_round(pruner);
        return NO_TIME;
    }
    while (ds_prune_step(pruner))
        if (GetCurrentTimestamp() >= until)
        {
            rest_start_time = GetCurrentTimestamp();
            return rest_start_time + REST_US;
        }
    return ds_earlier(next_round_time(call->now, ds_history_retention_s),
                      next_round_time(call->now, ds_log_retention_s));
}
