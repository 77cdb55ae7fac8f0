/* control_tasks.c: the stored attempts' side of the rules in core/run.c and master/operations.c. */
#include "postgres.h"

#include "extension/api/control_tasks.h"
#include "extension/dependency/upstream.h"
#include "extension/storage/sql.h"

#define ATTEMPTS "dsched.t_ds_task_instance AS a WHERE process_instance_id = $1 "
#define LIVE_ATTEMPTS ATTEMPTS "AND flag = 1 AND end_time IS NULL "

static Statement select_left_out = {
    .sql = "SELECT name FROM dsched.t_ds_task_definition_log WHERE process_definition_code = $2 AND name = ANY ($3) "
           "AND (SELECT task_codes IS NOT NULL FROM dsched.t_ds_process_instance WHERE id = $1) "
           "AND code NOT IN (SELECT unnest(task_codes) FROM dsched.t_ds_process_instance WHERE id = $1) "
           "ORDER BY name LIMIT 1",
    .types = {INT8OID, INT8OID, TEXTARRAYOID},
};

static Statement select_live = {
    .sql = "SELECT name, state FROM " LIVE_ATTEMPTS "AND ($2 IS NULL OR task_code IN (SELECT unnest($2))) "
           "ORDER BY name LIMIT 1",
    .types = {INT8OID, INT8ARRAYOID},
};

/* A live attempt has a token while it is out. */
static Statement select_orphaned = {
    .sql = "SELECT name, state FROM " LIVE_ATTEMPTS "AND token IS NOT NULL AND task_type IS DISTINCT FROM ("
           "    SELECT task_type FROM dsched.t_ds_task_definition AS t "
           "    WHERE t.process_definition_code = $2 AND t.name = a.name) "
           "ORDER BY name LIMIT 1",
    .types = {INT8OID, INT8OID},
};

/* clang-format off */

#define ENABLED_TASKS                                                                                                  \
    "dsched.t_ds_task_definition_log "                                                                                 \
    "WHERE process_definition_code = $4 AND int4range(version, until_version) @> $5 AND flag = 1 "

/* The ancestors ($3, or all tasks if NULL) that have had an attempt and hold their children back, as in core/flow.c. */
#define OPEN_ANCESTORS                                                                                                 \
    "SELECT name FROM " ENABLED_TASKS "AND code <> $2 AND ($3 IS NULL OR code IN (SELECT unnest($3))) "                \
    "INTERSECT SELECT name FROM " ATTEMPTS "GROUP BY name HAVING NOT bool_or(flag = 1 AND state IN (7, 13, 100)) "     \
    "EXCEPT (SELECT name FROM " ATTEMPTS "AND flag = 1 AND state IN (6, 8) "                                           \
    "    INTERSECT SELECT jsonb_path_query(definition, 'strict $.action.test.**.task') #>> '{}' "                      \
    "    FROM " ENABLED_TASKS "AND task_type = 'CONDITIONS')"

/* clang-format on */

/*
 * A run that ended in the middle of a retry has failures that are retired but not replaced.  So has one whose rerun
 * never got as far, but there an ancestor is open, and the task must wait for it.
 */
static Statement select_attempt = {
    .sql = "SELECT state, retry_times > 0, task_type IN ('DEPENDENT', 'WAIT_UNTIL'), token IS NOT NULL "
           "FROM (SELECT * FROM " ATTEMPTS "AND task_code = $2 ORDER BY attempt DESC LIMIT 1) AS latest "
           "WHERE flag = 1 OR (state IN (6, 9, 8) "
           "    AND (SELECT end_time IS NOT NULL FROM dsched.t_ds_process_instance WHERE id = $1) "
           "    AND NOT EXISTS (" OPEN_ANCESTORS "))",
    .types = {INT8OID, INT8OID, INT8ARRAYOID, INT8OID, INT4OID},
};

static const char *
state_name_at(Row row, int column)
{
    return ds_attempt_state_name((AttemptState) ds_column_int(row, column));
}

Selection
ds_select_from_run(const RunRef *run, bool latest_version, TaskChoice choice)
{
    ProcessRef process = run->process;

    if (!latest_version)
        process.version = run->version;

    Selection selection = ds_select_tasks(&process, choice);
    Rows left_out = ds_query(&select_left_out, ds_int8(run->id), ds_int8(process.code), ds_pointer(choice.tasks));

    if (left_out.count > 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("task \"%s\" is not part of run %lld", ds_column_text(ds_first_row(left_out), 0),
                       (long long) run->id),
                errdetail("The run was started for other tasks."),
                errhint("Start a run for this task with dsched.start_process()."));
    return selection;
}

void
ds_check_tasks_have_ended(const RunRef *run, Selection selection)
{
    Rows live = ds_query(&select_live, ds_int8(run->id), ds_selection_argument(selection));
    Row row = ds_first_row(live);

    if (live.count > 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot rerun task \"%s\" of run %lld in state %s", ds_column_text(row, 0), (long long) run->id,
                       state_name_at(row, 1)),
                errhint("Wait for the task to end, or stop the run first."));
}

void
ds_check_task_can_be_forced(const RunRef *run, const char *task, Selection upstream)
{
    Rows found = ds_query(&select_attempt, ds_int8(run->id), ds_int8(ds_task_code(run->process.code, task)),
                          ds_selection_argument(upstream), ds_int8(run->process.code), ds_int4(run->version));
    Row row = ds_first_row(found);

    if (found.count == 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot force the success of task \"%s\" of run %lld", task, (long long) run->id),
                errdetail("The run is in state %s and has not reached the task.", ds_run_state_name(run->state)));

    AttemptState state = (AttemptState) ds_column_int(row, 0);
    bool awaits_retry = state == ATTEMPT_DELAYED && ds_column_bool(row, 1);
    bool is_wait = state == ATTEMPT_RUNNING && ds_column_bool(row, 2);

    if (ds_attempt_failed(state) || awaits_retry || (is_wait && !ds_column_bool(row, 3)))
        return;
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot force the success of task \"%s\" of run %lld in state %s", task, (long long) run->id,
                   ds_attempt_state_name(state)),
            is_wait ? errhint("Its query is running. Try again between two tries.")
                    : errhint("The task must have failed or been killed, await a retry, or be waiting in depends_on or "
                              "wait_until."));
}

void
ds_check_version_can_change(const RunRef *run)
{
    Rows orphaned = ds_query(&select_orphaned, ds_int8(run->id), ds_int8(run->process.code));
    Row row = ds_first_row(orphaned);

    if (orphaned.count > 0)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot move run %lld to version %d", (long long) run->id, run->process.version),
                errdetail("Task \"%s\" is in state %s, and that version drops it or changes its type.",
                          ds_column_text(row, 0), state_name_at(row, 1)),
                errhint("Wait for the task to end, or stop the run first."));
}
