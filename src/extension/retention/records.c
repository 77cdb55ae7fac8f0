/*
 * records.c: removes the history that no dependency reads.  Ids in these tables rise with time, so they need no index
 * on it: a sweep goes by primary key and stops at the first young row.
 */
#include "postgres.h"

#include "extension/retention/sweeps.h"
#include "extension/storage/sql.h"

#define PAGE_ROWS 32
#define PAGE " LIMIT " CppAsString2(PAGE_ROWS)
#define PAGE_TYPES                                                                                                     \
    {                                                                                                                  \
        TIMESTAMPTZOID, INT8OID, INT8OID                                                                               \
    }

typedef struct RecordKind
{
    Statement select; /* after the key ($2, $3): the key, whether the row may go, and whether it is as young as $1 */
    Statement delete; /* by arrays of the key's parts; counts the rows that were not locked */
} RecordKind;

static RecordKind logs = {
    {"SELECT l.task_instance_id, l.byte_offset, a.submit_time IS NULL OR a.run_end_time < $1, a.submit_time >= $1 "
     "FROM (SELECT task_instance_id, byte_offset FROM dsched.t_ds_task_log "
     "      WHERE (task_instance_id, byte_offset) > ($2, $3) ORDER BY 1, 2" PAGE ") AS l "
     "LEFT JOIN LATERAL ("
     "    SELECT submit_time, "
     "        (SELECT end_time FROM dsched.t_ds_process_instance WHERE id = process_instance_id) AS run_end_time "
     "    FROM dsched.t_ds_task_instance WHERE id = l.task_instance_id OFFSET 0) AS a ON true ORDER BY 1, 2",
     PAGE_TYPES},
    {"DELETE FROM dsched.t_ds_task_log WHERE ctid = ANY (ARRAY("
     "    SELECT (SELECT ctid FROM dsched.t_ds_task_log WHERE task_instance_id = k.id AND byte_offset = k.byte_offset "
     "            FOR UPDATE SKIP LOCKED) FROM unnest($1, $2) AS k (id, byte_offset)))",
     {INT8ARRAYOID, INT8ARRAYOID}},
};

/* A backfill goes after its last run, and takes its pins with it. */
static RecordKind backfills = {
    {"SELECT id, 0, submit_time < $1 AND coalesce("
     "    (SELECT false FROM dsched.t_ds_process_instance WHERE backfill_id = b.id AND end_time IS NOT NULL "
     "     ORDER BY state LIMIT 1), "
     "    (SELECT false FROM dsched.t_ds_process_instance WHERE backfill_id = b.id AND end_time IS NULL "
     "     ORDER BY process_definition_code, gate LIMIT 1), "
     "    (SELECT false FROM dsched.t_ds_backfill_command WHERE backfill_id = b.id LIMIT 1), true), submit_time >= $1 "
     "FROM dsched.t_ds_backfill AS b WHERE id > $2 ORDER BY id" PAGE,
     PAGE_TYPES},
    {"DELETE FROM dsched.t_ds_backfill "
     "WHERE id = ANY (ARRAY(SELECT id FROM dsched.t_ds_backfill WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED))",
     {INT8ARRAYOID}},
};

/* An alert that is pending is still sent. */
static RecordKind alerts = {
    {"SELECT id, 0, create_time < $1 AND ("
     "    SELECT bool_or(send_status = 0) FROM dsched.t_ds_alert_send_status WHERE alert_id = a.id) IS NOT TRUE, "
     "    create_time >= $1 "
     "FROM dsched.t_ds_alert AS a WHERE id > $2 ORDER BY id" PAGE,
     PAGE_TYPES},
    {"WITH locked AS (SELECT id FROM dsched.t_ds_alert WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED), "
     "statuses AS (DELETE FROM dsched.t_ds_alert_send_status WHERE alert_id = ANY (ARRAY(TABLE locked))) "
     "DELETE FROM dsched.t_ds_alert WHERE id = ANY (ARRAY(TABLE locked))",
     {INT8ARRAYOID}},
};

static RecordKind error_commands = {
    {"SELECT id, 0, update_time < $1, update_time >= $1 FROM dsched.t_ds_error_command WHERE id > $2 ORDER BY id" PAGE,
     PAGE_TYPES},
    {"DELETE FROM dsched.t_ds_error_command "
     "WHERE id = ANY (ARRAY(SELECT id FROM dsched.t_ds_error_command WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED))",
     {INT8ARRAYOID}},
};

static bool
sweep_records(RecordKind *kind, Sweep *sweep, const SweepCall *call)
{
    Rows page = ds_query(&kind->select, ds_time(call->cutoff), ds_int8(sweep->key[0]), ds_int8(sweep->key[1]));
    bool has_more = page.count == PAGE_ROWS;
    int64 free_keys[2][PAGE_ROWS];
    int free_count = 0;

    ds_foreach_row (row, page)
    {
        bool is_free = ds_column_bool(row, 2);

        if (!is_free && ds_column_bool(row, 3) && !call->is_thorough)
        {
            has_more = false;
            break;
        }
        sweep->key[0] = ds_column_int(row, 0);
        sweep->key[1] = ds_column_int(row, 1);
        free_keys[0][free_count] = sweep->key[0];
        free_keys[1][free_count] = sweep->key[1];
        free_count += is_free;
        sweep->kept += !is_free;
    }
    ds_free_rows(page);
    if (free_count > 0)
    {
        Rows gone =
            ds_query(&kind->delete, ds_int8_array(free_keys[0], free_count), ds_int8_array(free_keys[1], free_count));

        sweep->removed += gone.count;
        sweep->kept += free_count - gone.count;
    }
    return has_more;
}

bool
ds_sweep_logs(Sweep *sweep, const SweepCall *call)
{
    return sweep_records(&logs, sweep, call);
}

bool
ds_sweep_backfills(Sweep *sweep, const SweepCall *call)
{
    return sweep_records(&backfills, sweep, call);
}

bool
ds_sweep_alerts(Sweep *sweep, const SweepCall *call)
{
    return sweep_records(&alerts, sweep, call);
}

bool
ds_sweep_error_commands(Sweep *sweep, const SweepCall *call)
{
    return sweep_records(&error_commands, sweep, call);
}
