/*
 * remains.c: a run may have 100,000 attempts and gigabytes of logs, so these go a bounded share at a time.
 *
 * Readers reach them only through the run's row, so the run still vanishes whole.  They belong to whoever deleted that
 * row or has locked its note.  Only logs need locks of their own, since their own sweep may be removing them.
 */
#include "postgres.h"

#include "extension/retention/remains.h"

#define STEP_ROWS 1024
#define LOG_BYTES_PER_ROW 2048 /* about what a row of a TOAST table holds */
#define NOTES_PER_STEP 256

/* One long transaction passes over all that it has deleted at every step, and holds up nobody: it takes long steps. */
#define THOROUGH_STEP_ROWS (64 * STEP_ROWS)

static Statement select_attempts = {
    "SELECT array_agg(id), array_agg(ctid), array_agg(token) FILTER (WHERE token IS NOT NULL), count(*) "
    "FROM (SELECT id, ctid, token FROM dsched.t_ds_task_instance WHERE process_instance_id = ANY ($1) LIMIT $2) AS a",
    {INT8ARRAYOID, INT8OID}};

/* Returns whether some may be left. */
static Statement delete_logs = {
    "WITH chunks AS ("
    "    SELECT ctid, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS bytes_before FROM ("
    "        SELECT ctid, length(data) AS size FROM dsched.t_ds_task_log WHERE task_instance_id = ANY ($1) "
    "        LIMIT $2 FOR UPDATE SKIP LOCKED) AS l), "
    "gone AS (DELETE FROM dsched.t_ds_task_log WHERE ctid = ANY (ARRAY(SELECT ctid FROM chunks WHERE bytes_before < $3))) "
    "SELECT count(*) = $2 OR max(bytes_before) >= $3 FROM chunks",
    {INT8ARRAYOID, INT8OID, INT8OID}};

static Statement delete_attempts = {"WITH results AS (DELETE FROM dsched.t_ds_task_result WHERE token = ANY ($2)) "
                                    "DELETE FROM dsched.t_ds_task_instance WHERE ctid = ANY ($1)",
                                    {TIDARRAYOID, INT8ARRAYOID}};

#define DELETE_SOME(table, run_column)                                                                                 \
    {                                                                                                                  \
        "DELETE FROM dsched." table " WHERE ctid = ANY (ARRAY("                                                        \
        "    SELECT ctid FROM dsched." table " WHERE " run_column " = ANY ($1) LIMIT $2))",                            \
        {                                                                                                              \
            INT8ARRAYOID, INT8OID                                                                                      \
        }                                                                                                              \
    }

static Statement delete_others[] = {
    DELETE_SOME("t_ds_relation_process_instance", "parent_process_instance_id"),
    DELETE_SOME("t_ds_sub_process_call", "parent_process_instance_id"),
    DELETE_SOME("t_ds_backfill_prerequisite", "process_instance_id"),
};

static Statement insert_notes = {"INSERT INTO dsched.t_ds_pruned_run SELECT unnest($1)", {INT8ARRAYOID}};

static Statement lock_notes = {"SELECT array_agg(process_instance_id) FROM (TABLE dsched.t_ds_pruned_run ORDER BY 1 "
                               "    LIMIT " CppAsString2(NOTES_PER_STEP) " FOR UPDATE SKIP LOCKED) AS n"};

static Statement delete_notes = {"DELETE FROM dsched.t_ds_pruned_run WHERE process_instance_id = ANY ($1)",
                                 {INT8ARRAYOID}};

/* Returns true if none are left.  An attempt goes after its log, which could not be found without it. */
static bool
remove_some_attempts(NullableDatum run_ids, int64 limit)
{
    Rows found = ds_query(&select_attempts, run_ids, ds_int8(limit));
    Row attempts = ds_first_row(found);
    Rows logs = ds_query(&delete_logs, ds_column(attempts, 0), ds_int8(limit), ds_int8(limit * LOG_BYTES_PER_ROW));
    bool has_logs = ds_column_bool(ds_first_row(logs), 0);
    bool is_done = !has_logs && ds_column_int(attempts, 3) < limit;

    if (!has_logs)
        ds_query(&delete_attempts, ds_column(attempts, 1), ds_column(attempts, 2));
    ds_free_rows(logs);
    ds_free_rows(found);
    return is_done;
}

/* Returns true if nothing is left. */
static bool
remove_some(NullableDatum run_ids, bool is_thorough)
{
    int64 limit = is_thorough ? THOROUGH_STEP_ROWS : STEP_ROWS;

    if (!remove_some_attempts(run_ids, limit))
        return false;
    for (size_t i = 0; i < lengthof(delete_others); i++)
        if (ds_query(&delete_others[i], run_ids, ds_int8(limit)).count == limit)
            return false;
    return true;
}

void
ds_remove_remains(NullableDatum run_ids, bool is_thorough)
{
    if (!remove_some(run_ids, is_thorough))
        ds_query(&insert_notes, run_ids);
}

bool
ds_remove_noted_remains(bool is_thorough)
{
    Rows notes = ds_execute(&lock_notes, NULL);
    NullableDatum run_ids = ds_column(ds_first_row(notes), 0);

    if (!run_ids.isnull && remove_some(run_ids, is_thorough))
        ds_query(&delete_notes, run_ids);
    ds_free_rows(notes);
    return !run_ids.isnull;
}
