/* chores.h: work on large runs that is spread over many passes, so that other runs go on meanwhile. */
#ifndef DS_CHORES_H
#define DS_CHORES_H

#include "extension/master/live_run.h"
#include "extension/storage/sql.h"

/*
 * Takes a row of RUN_COLUMNS.  Returns true if ds_run_from_row will be quick.  Otherwise the run gets in line to be
 * loaded, and commands are signaled when it has been.
 */
extern bool ds_run_is_at_hand(Row row);

/* Lists of int64 *: these ids and the runs that are in line; and the processes whose new runs must wait for those. */
extern List *ds_add_loading_runs(const List *ids);
extern List *ds_loading_processes(void);

/* Takes one step of one load, in a transaction of its own.  A run that cannot be read becomes a suspect. */
extern void ds_load_a_little(void);

/* For the sweep. */
extern void ds_drop_unclaimed_load(void);

/* For a pass: takes in these runs of ours (a List of int64 *), or puts them in line, and any that is through it. */
extern void ds_take_in_own_runs(const List *ids);

/* For a pass: goes on with one run's backlog.  The second is for each run that it has stored. */
extern void ds_work_off_a_backlog(void);
extern void ds_note_backlog(LiveRun *run);

extern bool ds_has_loads(void);
extern bool ds_has_backlogs(void);

#endif
