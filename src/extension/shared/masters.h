/*
 * masters.h: who is alive, in shared memory.
 *
 * All masters share a postmaster, so this registry is exact and needs no heartbeat.  An id is never used again, even
 * after a restart or a restore: a master that is seen dead once is dead for good.
 */
#ifndef DS_MASTERS_H
#define DS_MASTERS_H

#include "datatype/timestamp.h"

#include "core/states.h"

#define NO_COMMAND_ID PG_INT64_MAX /* as the lowest id among none */

typedef struct MasterInfo
{
    int64 id; /* random and positive */
    int slot; /* 0 to DS_MAX_MASTERS - 1, unique among the living */
    pid_t pid;
    Oid database;
    TimestampTz start_time;
} MasterInfo;

extern Size ds_masters_shmem_size(void);
extern void ds_masters_shmem_init(void);

/* Enters this process in the registry.  It leaves at exit, and only after its last transaction has ended. */
extern MasterInfo ds_master_register(void);

extern bool ds_master_is_alive(int64 id);

/* Fills an array of DS_MAX_MASTERS with this database's masters, and returns their number. */
extern int ds_list_masters(MasterInfo *masters);

/* Rises whenever a master leaves.  The others of its database have their latches set then. */
extern uint64 ds_master_departures(void);

/* Counts the commits that left commands in this master's database, so that a pass can skip an empty queue. */
extern uint64 ds_command_signals(void);

/* Raises that count and sets the latches of this database's masters. */
extern void ds_signal_commands(void);

/* Does the same if this transaction commits, and tells the masters where in the queue to look. */
extern void ds_signal_command_at_commit(int priority, int64 id);

/* Lowers each of the ids, one for each priority, to the lowest that was signaled since the last call. */
extern void ds_collect_signaled_commands(int64 lowest_ids[COMMAND_PRIORITY_COUNT]);

/* Sets the latches of the masters of every database. */
extern void ds_wake_all_masters(void);

#endif
