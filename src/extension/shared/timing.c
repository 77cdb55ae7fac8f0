/* timing.c: one death costs no delay, and a process that cannot live costs a start every ten seconds. */
#include "postgres.h"

#include "portability/instr_time.h"

#include "extension/shared/timing.h"

#define YOUNG_MS 1000
#define UNDELAYED_DEATHS 3
#define FIRST_DELAY_MS 100
#define LONGEST_DELAY_MS 10000

int64
ds_monotonic_us(void)
{
    instr_time now;

    INSTR_TIME_SET_CURRENT(now);
    return (int64) INSTR_TIME_GET_MICROSEC(now);
}

int64
ds_monotonic_ms(void)
{
    return ds_monotonic_us() / 1000;
}

long
ds_shorter_timeout(long a_ms, long b_ms)
{
    return a_ms < 0 || b_ms < 0 ? Max(a_ms, b_ms) : Min(a_ms, b_ms);
}

void
ds_note_exit(Restarts *restarts)
{
    int64 now_ms = ds_monotonic_ms();
    int64 delay_ms = 0;

    restarts->young_deaths = now_ms - restarts->started_ms < YOUNG_MS ? restarts->young_deaths + 1 : 0;
    for (int i = UNDELAYED_DEATHS; i < restarts->young_deaths && delay_ms < LONGEST_DELAY_MS; i++)
        delay_ms = Max(FIRST_DELAY_MS, 2 * delay_ms);
    restarts->not_before_ms = now_ms + Min(delay_ms, LONGEST_DELAY_MS);
}
