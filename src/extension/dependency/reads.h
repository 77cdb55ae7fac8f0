/*
 * reads.h: which runs a dependency could read, whatever their state.  It checks nobody's rights, and works only between
 * ds_storage_open and ds_storage_close.
 */
#ifndef DS_DEPENDENCY_READS_H
#define DS_DEPENDENCY_READS_H

#include "extension/dependency/check.h"
#include "extension/dependency/upstream.h"

/*
 * Takes a canonical action of the process "process_code".  Returns a List of UpstreamRead, in which adjacent intervals
 * of an item are merged.  A call leaves garbage in the current memory context, which may be reset between calls.
 */
extern List *ds_possible_reads(UpstreamCache *cache, JsonbContainer *action, int64 process_code,
                               TimestampTz business_time, const char *time_zone);

#endif
