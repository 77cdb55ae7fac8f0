/* backfill_control.h: finds a backfill for a caller, in a storage session. */
#ifndef DS_BACKFILL_CONTROL_H
#define DS_BACKFILL_CONTROL_H

#include "extension/access/access.h"

/* The process that it was asked for.  Raises undefined_object unless the caller may read that. */
extern ProcessRef ds_find_backfill_process(Oid caller, int64 backfill_id);

#endif
