/* control_tasks.h: refuses a command because of a run's tasks, as its master would.  Needs a storage session. */
#ifndef DS_CONTROL_TASKS_H
#define DS_CONTROL_TASKS_H

#include "extension/access/access.h"
#include "extension/access/selection.h"

/* Raises an error if a named task is unknown to the version, or is left out of the run. */
extern Selection ds_select_from_run(const RunRef *run, bool latest_version, TaskChoice choice);

/* These raise object_not_in_prerequisite_state. */
extern void ds_check_tasks_have_ended(const RunRef *run, Selection selection);
extern void ds_check_task_can_be_forced(const RunRef *run, const char *task, Selection upstream);
extern void ds_check_version_can_change(const RunRef *run);

#endif
