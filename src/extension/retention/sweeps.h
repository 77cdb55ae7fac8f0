/*
 * sweeps.h: for each kind of history, one small step through its old rows, in a storage session.
 *
 * A step skips rows that others have locked, and writes and locks nothing unless it finds something to remove.
 */
#ifndef DS_RETENTION_SWEEPS_H
#define DS_RETENTION_SWEEPS_H

#include "extension/retention/needs.h"

/* Starts at SWEEP_START, and can be continued later with a later cutoff. */
typedef struct Sweep
{
    int64 key[2]; /* of the last row passed */
    int64 removed;
    int64 kept;
} Sweep;

#define SWEEP_START ((Sweep){.key = {PG_INT64_MIN, PG_INT64_MIN}})

typedef struct SweepCall
{
    TimestampTz cutoff;
    const Needs *needs; /* for runs and skips */
    bool is_thorough;   /* a table that is in order of id is read to its end, not to its first young row */
} SweepCall;

/* Each returns true if there may be more. */
typedef bool SweepStep(Sweep *sweep, const SweepCall *call);

extern SweepStep ds_sweep_logs;
extern SweepStep ds_sweep_remains;
extern SweepStep ds_sweep_runs;
extern SweepStep ds_sweep_skips;
extern SweepStep ds_sweep_backfills;
extern SweepStep ds_sweep_alerts;
extern SweepStep ds_sweep_error_commands;

/* Whether a step would find a row, and so is worth gathering needs for. */
extern bool ds_has_old_runs(const Sweep *sweep, TimestampTz cutoff);
extern bool ds_has_old_skips(const Sweep *sweep, TimestampTz cutoff);

#endif
