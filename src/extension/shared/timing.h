/* timing.h: the clock that is never set back, and the spacing of restarts. */
#ifndef DS_TIMING_H
#define DS_TIMING_H

#define DS_NO_TIMEOUT (-1L)

typedef struct Restarts
{
    int64 started_ms;
    int64 not_before_ms;
    int young_deaths; /* in a row */
} Restarts;

extern int64 ds_monotonic_us(void);
extern int64 ds_monotonic_ms(void);

/* The shorter of two timeouts, either of which may be DS_NO_TIMEOUT. */
extern long ds_shorter_timeout(long a_ms, long b_ms);

/* Sets not_before_ms: now, unless the process keeps dying young. */
extern void ds_note_exit(Restarts *restarts);

#endif
