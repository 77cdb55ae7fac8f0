/* sleep.h: the one place where a master waits. */
#ifndef DS_SLEEP_H
#define DS_SLEEP_H

#include "datatype/timestamp.h"

/* Waits for the latch, the workers' sockets or this time.  Returns when it woke, and reads what workers had sent. */
extern TimestampTz ds_sleep_until(TimestampTz time);

#endif
