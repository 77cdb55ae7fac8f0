/*
 * clock.c: a clock that is set back makes no wait longer than twice its length.
 *
 * Deadlines are wall-clock times, because they must outlive the server.  A master holds many of them, in many places,
 * but only as a cache.  So it does not correct them: it exits, and its successor reads the rows with the new clock.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "extension/shared/timing.h"
#include "extension/master/clock.h"
#include "extension/shared/notices.h"

#define TOLERATED_STEP_US USECS_PER_SEC

bool
ds_clock_was_set_back(void)
{
    static int64 last_lead = PG_INT64_MIN;

    /* In this order, being descheduled between the readings looks like a step forward; hence the second look. */
    int64 steady_ms = ds_monotonic_ms();
    TimestampTz now = GetCurrentTimestamp();
    int64 greatest_lead = now - steady_ms * 1000;
    int64 expected_lead = last_lead;

    last_lead = now - ds_monotonic_ms() * 1000;

    /* Until the clock was there again, every fire time would count as missed. */
    if (ds_awake_since() > now + TOLERATED_STEP_US)
        ds_note_awakening();
    if (greatest_lead + TOLERATED_STEP_US >= expected_lead)
        return false;
    ereport(LOG, errmsg("dsched master is restarting because the clock was set back by %lld s",
                        (long long) ((expected_lead - greatest_lead + USECS_PER_SEC / 2) / USECS_PER_SEC)));
    return true;
}

void
ds_rewind_attempt(Attempt *attempt, const TaskRules *rules, Micros now)
{
    if (!ds_attempt_is_live(attempt->state))
        return;
    if (attempt->due_time != NO_TIME && attempt->state == ATTEMPT_RUNNING)
        attempt->due_time = Min(attempt->due_time, now + rules->poll_interval);
    else if (attempt->due_time != NO_TIME && attempt->submit_time > now)
        attempt->due_time -= attempt->submit_time - now;
    attempt->submit_time = Min(attempt->submit_time, now);
    attempt->start_time = Min(attempt->start_time, now);
}
