/* pass.h: one transaction of a master's work, and the sending that follows it. */
#ifndef DS_PASS_H
#define DS_PASS_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"

typedef struct Agenda
{
    int64 only_run_id;            /* if not 0, the pass does all that is due for this run, and nothing else */
    const List *load_run_ids;     /* of int64 *: runs of ours that are not in memory */
    bool take_commands;           /* afterwards: whether more may be waiting */
    const List *excluded_run_ids; /* of int64 *: runs whose commands must wait */
} Agenda;

/*
 * Returns NULL, or the error.  After an error, the runs that the pass touched are out of memory, and ds_pass lists
 * their ids and the commands that it took.
 */
extern ErrorData *ds_make_pass(Agenda *agenda);

/* When a pass will have something to do for the runs in memory, or NO_TIME. */
extern TimestampTz ds_next_pass_time(void);

#endif
