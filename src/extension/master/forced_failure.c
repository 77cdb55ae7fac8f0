/*
 * forced_failure.c: does in SQL what the end of a run entails, since this run may not even load.
 *
 * A SQL task still takes effect exactly once: its attempt is judged only after its job has ended, by its result row.
 */
#include "postgres.h"

#include "extension/master/context.h"
#include "extension/master/executor_host.h"
#include "extension/master/forced_failure.h"
#include "extension/master/permits.h"
#include "extension/master/run_end.h"
#include "extension/master/workers/roster.h"
#include "extension/shared/notices.h"
#include "extension/storage/commands.h"
#include "extension/storage/sql.h"

#define IS_CONDEMNED "id = $1 AND (master_id + 0 = $2 OR (master_id IS NULL AND state = 0))"

static Statement select_jobs = {
    "SELECT token FROM dsched.t_ds_task_instance "
    "WHERE process_instance_id = (SELECT id FROM dsched.t_ds_process_instance WHERE " IS_CONDEMNED ") "
    "  AND end_time IS NULL AND token IS NOT NULL AND host IS NULL",
    {INT8OID, INT8OID}};

static Statement fail_run = {
    "UPDATE dsched.t_ds_process_instance SET state = 6, master_id = NULL, end_time = clock_timestamp(), error = $3, "
    "    is_retrying = false "
    "WHERE " IS_CONDEMNED " RETURNING process_definition_code, schedule_time, backfill_id",
    {INT8OID, INT8OID, TEXTOID}};

static Statement credit_attempts = {
    "WITH proof AS ("
    "    DELETE FROM dsched.t_ds_task_result WHERE token = ANY (ARRAY("
    "        SELECT token FROM dsched.t_ds_task_instance WHERE process_instance_id = $1 AND end_time IS NULL)) "
    "    RETURNING *) "
    "UPDATE dsched.t_ds_task_instance AS a "
    "SET (state, start_time, end_time, row_count, var_pool) = (7, p.start_time, p.end_time, p.row_count, p.outputs) "
    "FROM proof AS p WHERE a.process_instance_id = $1 AND a.token = p.token RETURNING a.id, a.task_code",
    {INT8OID}};

static Statement kill_attempts = {
    "UPDATE dsched.t_ds_task_instance SET state = 9, end_time = clock_timestamp(), error = $2 "
    "WHERE process_instance_id = $1 AND end_time IS NULL RETURNING id, task_code, token, host",
    {INT8OID, TEXTOID}};

/* One that has finished may be about to be retried. */
static Statement select_live_children = {
    "SELECT e.process_instance_id FROM dsched.t_ds_relation_process_instance AS e "
    "WHERE e.parent_process_instance_id = $1 AND e.stage = 1 AND ("
    "    SELECT end_time IS NULL OR (SELECT true FROM dsched.t_ds_command WHERE process_instance_id = r.id LIMIT 1) "
    "    FROM dsched.t_ds_process_instance AS r WHERE id = e.process_instance_id)",
    {INT8OID}};

/* A job that has no flight is released when it reports its end, so a later call finds it gone. */
static bool
job_has_ended(int64 token)
{
    const Flight *flight = ds_find_flight(token);

    return flight != NULL ? flight->has_ended : !ds_job_adopt(token);
}

bool
ds_end_jobs_of(Condemned run)
{
    Rows jobs = ds_query(&select_jobs, ds_int8(run.id), run.master_id);
    bool all_have_ended = true;

    ds_foreach_row (row, jobs)
    {
        ds_job_cancel(ds_column_int(row, 0), false);
        all_have_ended &= job_has_ended(ds_column_int(row, 0));
    }
    return all_have_ended;
}

static void
announce_attempts(Rows attempts, TimestampTz schedule_time)
{
    ds_foreach_row (row, attempts)
    {
        ds_pass.returned_permits = ds_append_id(ds_pass.returned_permits, ds_column_int(row, 0));
        ds_notify(TOPIC_TASK, ds_column_int(row, 1), schedule_time);
    }
}

static List *
end_attempts(int64 run_id, TimestampTz schedule_time, const char *message)
{
    List *orphans = NIL;

    ds_pass.returned_permits = NIL; /* those of the pass that failed */
    announce_attempts(ds_query(&credit_attempts, ds_int8(run_id)), schedule_time);

    Rows killed = ds_query(&kill_attempts, ds_int8(run_id), ds_text(message));

    announce_attempts(killed, schedule_time);
    ds_foreach_row (row, killed)
    {
        if (ds_column(row, 2).isnull || ds_column(row, 3).isnull)
            continue;

        Flight *orphan = palloc0(sizeof(Flight));

        orphan->token = ds_column_int(row, 2);
        orphan->host = &ds_worker_named(ds_column_text(row, 3))->host;
        orphans = lappend(orphans, orphan);
    }
    ds_return_permits();
    return orphans;
}

static void
stop_children(int64 run_id)
{
    Rows children = ds_query(&select_live_children, ds_int8(run_id));

    ds_foreach_row (row, children)
        ds_submit_command(ds_column_int(row, 0), COMMAND_STOP, PRIORITY_HIGHEST, NULL);
}

List *
ds_fail_run(Condemned run, const char *message)
{
    Rows failed = ds_query(&fail_run, ds_int8(run.id), run.master_id, ds_text(message));

    if (failed.count == 0)
        return NIL;

    int64 process_code = ds_column_int(ds_first_row(failed), 0);
    TimestampTz schedule_time = ds_column_time(ds_first_row(failed), 1);
    int64 backfill_id = ds_column_int(ds_first_row(failed), 2);

    stop_children(run.id);

    List *orphans = end_attempts(run.id, schedule_time, message);

    ds_announce_run_end((RunEnd){run.id, process_code, schedule_time, backfill_id, RUN_FAILURE, .may_have_parent = true,
                                 .may_have_queue = true, .may_have_alert_group = true});
    return orphans;
}
