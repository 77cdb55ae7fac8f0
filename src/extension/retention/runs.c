/* runs.c: removes what dependencies read: runs, a page at a time, and skipped fire times. */
#include "postgres.h"

#include "extension/retention/remains.h"
#include "extension/retention/sweeps.h"
#include "extension/storage/sql.h"

#define PAGE_ROWS 128

/* The subqueries are scalar, so that each is an index probe whatever the statistics say. */
#define IS_FREE                                                                                                        \
    "coalesce((SELECT false FROM dsched.t_ds_command WHERE process_instance_id = r.id LIMIT 1), "                      \
    "    (SELECT false FROM dsched.t_ds_process_instance WHERE id = r.parent_process_instance_id), "                   \
    "    (SELECT false FROM dsched.t_ds_backfill_command WHERE backfill_id = r.backfill_id LIMIT 1), "                 \
    "    (SELECT false FROM dsched.t_ds_process_instance WHERE backfill_id = r.backfill_id AND end_time IS NULL "      \
    "     ORDER BY process_definition_code, gate LIMIT 1), true)"

static Statement select_runs = {
    "SELECT end_time, id, process_definition_code, schedule_time FROM dsched.t_ds_process_instance "
    "WHERE end_time < $1 AND (end_time, id) > ($2, $3) ORDER BY 1, 2 LIMIT " CppAsString2(PAGE_ROWS),
    {TIMESTAMPTZOID, TIMESTAMPTZOID, INT8OID}};

/*
 * The first row of each process is its earliest run that had started, if any had.  The last column is how far the
 * process has lost its history; a run that was made ahead of its time takes none of the future with it.
 */
static Statement delete_runs = {
    "WITH gone AS ("
    "    DELETE FROM dsched.t_ds_process_instance WHERE ctid = ANY (ARRAY("
    "        SELECT ctid FROM dsched.t_ds_process_instance AS r "
    "        WHERE id = ANY ($1) AND (end_time < $2) IS TRUE AND " IS_FREE " FOR UPDATE SKIP LOCKED)) "
    "    RETURNING id, process_definition_code, schedule_time, start_time IS NOT NULL AND dry_run = 0 AS has_started, "
    "        CASE dry_run WHEN 0 THEN least(schedule_time, end_time) END AS reach) "
    "SELECT process_definition_code, schedule_time, id, has_started, "
    "    max(reach) OVER (PARTITION BY process_definition_code) "
    "FROM gone ORDER BY 1, 4 DESC, 2",
    {INT8ARRAYOID, TIMESTAMPTZOID}};

static Statement note_first_run = {
    "WITH later AS (DELETE FROM dsched.t_ds_first_pruned_run WHERE ctid = ANY (ARRAY("
    "    SELECT ctid FROM dsched.t_ds_first_pruned_run WHERE process_definition_code = $1 AND schedule_time > $2 "
    "    FOR UPDATE SKIP LOCKED))) "
    "INSERT INTO dsched.t_ds_first_pruned_run SELECT $1, $2, $3 WHERE NOT EXISTS ("
    "    SELECT FROM dsched.t_ds_first_pruned_run WHERE process_definition_code = $1 AND schedule_time <= $2)",
    {INT8OID, TIMESTAMPTZOID, INT8OID}};

static Statement note_last_time = {
    "WITH earlier AS (DELETE FROM dsched.t_ds_last_pruned_time WHERE ctid = ANY (ARRAY("
    "    SELECT ctid FROM dsched.t_ds_last_pruned_time WHERE process_definition_code = $1 AND schedule_time < $2 "
    "    FOR UPDATE SKIP LOCKED))) "
    "INSERT INTO dsched.t_ds_last_pruned_time SELECT $1, $2, $3 WHERE NOT EXISTS ("
    "    SELECT FROM dsched.t_ds_last_pruned_time WHERE process_definition_code = $1 AND schedule_time >= $2)",
    {INT8OID, TIMESTAMPTZOID, INT8OID}};

static Statement select_skips = {
    "SELECT last_time, process_definition_code, first_time, create_time FROM dsched.t_ds_schedule_skip "
    "WHERE last_time < $1 AND (last_time, process_definition_code) > ($2, $3) "
    "ORDER BY 1, 2 LIMIT " CppAsString2(PAGE_ROWS),
    {TIMESTAMPTZOID, TIMESTAMPTZOID, INT8OID}};

static Statement delete_skip = {
    "DELETE FROM dsched.t_ds_schedule_skip WHERE ctid = (SELECT ctid FROM dsched.t_ds_schedule_skip "
    "    WHERE last_time = $1 AND process_definition_code = $2 FOR UPDATE SKIP LOCKED)",
    {TIMESTAMPTZOID, INT8OID}};

/* The key is a time and an id, and the least integer is -infinity. */
static Rows
next_page(Statement *statement, const Sweep *sweep, TimestampTz cutoff)
{
    return ds_query(statement, ds_time(cutoff), ds_value(TimestampTzGetDatum(sweep->key[0])), ds_int8(sweep->key[1]));
}

static void
pass_row(Sweep *sweep, Row row, bool is_removed)
{
    sweep->key[0] = ds_column_time(row, 0);
    sweep->key[1] = ds_column_int(row, 1);
    sweep->removed += is_removed;
    sweep->kept += !is_removed;
}

/* Frees the rows, and returns how many there were. */
static int64
count_rows(Rows rows)
{
    ds_free_rows(rows);
    return rows.count;
}

/* Returns how many were free to go. */
static int
remove_runs(const int64 *ids, int count, const SweepCall *call)
{
    Rows gone = ds_query(&delete_runs, ds_int8_array(ids, count), ds_time(call->cutoff));
    int64 gone_ids[PAGE_ROWS];
    int64 last_code = 0;

    ds_foreach_row (run, gone)
    {
        if (ds_column_int(run, 0) != last_code && ds_column_bool(run, 3))
            ds_query(&note_first_run, ds_column(run, 0), ds_column(run, 1), ds_column(run, 2));
        if (ds_column_int(run, 0) != last_code && !ds_column(run, 4).isnull)
            ds_query(&note_last_time, ds_column(run, 0), ds_column(run, 4), ds_column(run, 2));
        last_code = ds_column_int(run, 0);
        gone_ids[run.index] = ds_column_int(run, 2);
    }
    if (gone.count > 0)
        ds_remove_remains(ds_int8_array(gone_ids, (int) gone.count), call->is_thorough);
    return (int) count_rows(gone);
}

/* Remains come first, so that they never pile up. */
bool
ds_sweep_runs(Sweep *sweep, const SweepCall *call)
{
    if (ds_remove_noted_remains(call->is_thorough))
        return true;

    Rows page = next_page(&select_runs, sweep, call->cutoff);
    int64 ids[PAGE_ROWS];
    int count = 0;

    ds_foreach_row (run, page)
    {
        TimestampTz schedule_time = ds_column_time(run, 3);

        if (!ds_is_needed(call->needs, ds_column_int(run, 2), schedule_time, schedule_time))
            ids[count++] = ds_column_int(run, 1);
        pass_row(sweep, run, false);
    }

    int removed = count > 0 ? remove_runs(ids, count, call) : 0;

    sweep->removed += removed;
    sweep->kept -= removed;
    return count_rows(page) > 0;
}

bool
ds_sweep_remains(Sweep *sweep, const SweepCall *call)
{
    return ds_remove_noted_remains(call->is_thorough);
}

bool
ds_sweep_skips(Sweep *sweep, const SweepCall *call)
{
    Rows page = next_page(&select_skips, sweep, call->cutoff);

    ds_foreach_row (skip, page)
    {
        bool is_free =
            ds_column_time(skip, 3) < call->cutoff &&
            !ds_is_needed(call->needs, ds_column_int(skip, 1), ds_column_time(skip, 2), ds_column_time(skip, 0));

        pass_row(sweep, skip, is_free && ds_query(&delete_skip, ds_column(skip, 0), ds_column(skip, 1)).count > 0);
    }
    return count_rows(page) > 0;
}

bool
ds_has_old_runs(const Sweep *sweep, TimestampTz cutoff)
{
    return count_rows(next_page(&select_runs, sweep, cutoff)) > 0;
}

bool
ds_has_old_skips(const Sweep *sweep, TimestampTz cutoff)
{
    return count_rows(next_page(&select_skips, sweep, cutoff)) > 0;
}
