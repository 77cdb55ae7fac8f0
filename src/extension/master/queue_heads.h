/* queue_heads.h: where each priority's part of the command queue begins. */
#ifndef DS_MASTER_QUEUE_HEADS_H
#define DS_MASTER_QUEUE_HEADS_H

#include "datatype/timestamp.h"

#include "extension/shared/masters.h"

/* Returns the id of the oldest command of this priority, or NO_COMMAND_ID.  The transaction must not have deleted any.
 */
extern int64 ds_find_queue_head(int priority);

/* Makes the next searches begin at the very start, because a signal may have been lost. */
extern void ds_forget_queue_heads(void);

/* Does the same, unless such searches have lately taken more than their share of time. */
extern void ds_doubt_queue_heads(TimestampTz now);

#endif
