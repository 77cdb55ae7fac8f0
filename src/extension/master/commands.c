/*
 * commands.c: the command queue.
 *
 * A master claims a run's oldest command together with the run's row, and only if the run is its own or nobody's.  So
 * the commands of one run are carried out in order, by one master.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "extension/master/chores.h"
#include "extension/master/commands.h"
#include "extension/master/context.h"
#include "extension/master/operations.h"
#include "extension/master/queue_heads.h"
#include "extension/master/runs.h"

/*
 * The processes in $3 may start nothing that would stay in memory, and those in $4 no new run.  The subqueries are
 * scalar, so that each is an index probe whatever the statistics say.
 */
#define ENDS_IN_STOP                                                                                                   \
    "(SELECT command_type = 9 FROM dsched.t_ds_command WHERE process_instance_id = c.process_instance_id "             \
    " ORDER BY id DESC LIMIT 1)"
#define CLAIM_COMMANDS(condition, run_lock, limit)                                                                     \
    "SELECT c.process_instance_id FROM dsched.t_ds_command AS c WHERE " condition " AND ("                             \
    "    SELECT true FROM dsched.t_ds_process_instance WHERE id = c.process_instance_id "                              \
    "    AND (coalesce(master_id, $1) = $1 AND (c.command_type <> 0 OR ("                                              \
    "        (process_definition_code <> ALL ($3) OR " ENDS_IN_STOP ") "                                               \
    "        AND (start_time IS NOT NULL OR process_definition_code <> ALL ($4))))) IS TRUE " run_lock ") "            \
    "AND c.id = (SELECT id FROM dsched.t_ds_command WHERE process_instance_id = c.process_instance_id "                \
    "            ORDER BY id LIMIT 1) "                                                                                \
    "ORDER BY c.id LIMIT " limit " FOR UPDATE SKIP LOCKED"

#define FROM_HEAD "c.process_instance_priority = $5 AND c.id >= $6 AND c.process_instance_id <> ALL ($2)"

/*
 * Commands are locked before runs: one that another master has just finished with then drops out before its run is
 * touched.  But commands whose runs a user has locked could fill the batch, so then we look again, past those.
 */
static Statement claim_any = {CLAIM_COMMANDS(FROM_HEAD, "", "$7"),
                              {INT8OID, INT8ARRAYOID, INT8ARRAYOID, INT8ARRAYOID, INT2OID, INT8OID, INT4OID}};
static Statement claim_unlocked = {CLAIM_COMMANDS(FROM_HEAD, "FOR UPDATE SKIP LOCKED", "$7"),
                                   {INT8OID, INT8ARRAYOID, INT8ARRAYOID, INT8ARRAYOID, INT2OID, INT8OID, INT4OID}};
static Statement claim_one = {CLAIM_COMMANDS("c.process_instance_id = $2", "", "1"),
                              {INT8OID, INT8OID, INT8ARRAYOID, INT8ARRAYOID}};

static Statement lock_runs = {"SELECT " RUN_COLUMNS " FROM dsched.t_ds_process_instance AS r "
                              "WHERE r.id = ANY ($2) AND coalesce(r.master_id, $1) = $1 "
                              "ORDER BY r.process_instance_priority, r.id FOR UPDATE SKIP LOCKED",
                              {INT8OID, INT8ARRAYOID}};

/* A command that only repeats the one before it is dropped here, however many there are. */
static Statement delete_commands = {
    "WITH taken AS (DELETE FROM dsched.t_ds_command WHERE process_instance_id = ANY ($1) RETURNING *) "
    "SELECT id, process_instance_id, command_type, command_param FROM ("
    "    SELECT *, (command_type, command_param) IS DISTINCT FROM "
    "              (lag(command_type) OVER run, lag(command_param) OVER run) AS is_new "
    "    FROM taken WINDOW run AS (PARTITION BY process_instance_id ORDER BY id)) AS c "
    "WHERE is_new ORDER BY id",
    {INT8ARRAYOID}};

#define INSERT_ERRORS                                                                                                  \
    "INSERT INTO dsched.t_ds_error_command (id, process_instance_id, command_type, command_param, message) "

static Statement insert_error = {INSERT_ERRORS "VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                                 {INT8OID, INT8OID, INT2OID, JSONBOID, TEXTOID}};

static Statement reject_commands = {
    "WITH taken AS (DELETE FROM dsched.t_ds_command WHERE process_instance_id = $1 AND id = ANY ($2) RETURNING *) " INSERT_ERRORS
    "SELECT id, process_instance_id, command_type, command_param, $3 FROM taken ON CONFLICT DO NOTHING",
    {INT8OID, INT8ARRAYOID, TEXTOID}};

/* Strays gather at the head of the queue, so there is no need to look through a long backlog. */
static Statement reject_strays = {
    "WITH taken AS ("
    "    DELETE FROM dsched.t_ds_command WHERE process_instance_id = ANY (ARRAY("
    "        SELECT process_instance_id FROM ("
    "            SELECT process_instance_id FROM dsched.t_ds_command WHERE process_instance_priority = $1 AND id >= $2 "
    "            ORDER BY id LIMIT " PASS_BUDGET_SQL ") AS c "
    "        WHERE (SELECT id FROM dsched.t_ds_process_instance WHERE id = c.process_instance_id) IS NULL)) "
    "    RETURNING *) " INSERT_ERRORS "SELECT id, process_instance_id, command_type, command_param, "
    "    format('run %s does not exist', process_instance_id) FROM taken ON CONFLICT DO NOTHING",
    {INT2OID, INT8OID}};

static void
carry_out_all(Rows commands)
{
    ds_advance_pass_time();
    ds_foreach_row (row, commands)
    {
        LiveRun *run = ds_find_run_in_memory(ds_column_int(row, 1));
        const char *refusal = ds_carry_out(run, (CommandType) ds_column_int(row, 2), ds_column_jsonb(row, 3));

        CHECK_FOR_INTERRUPTS();
        if (refusal != NULL)
            ds_query(&insert_error, ds_column(row, 0), ds_column(row, 1), ds_column(row, 2), ds_column(row, 3),
                     ds_text(refusal));
    }
}

static List *
append_run_ids(List *run_ids, Rows commands)
{
    ds_foreach_row (row, commands)
        run_ids = ds_append_id(run_ids, ds_column_int(row, 0));
    return run_ids;
}

static Rows
lock_runs_of(const List *run_ids)
{
    return run_ids == NIL ? (Rows){0} : ds_query(&lock_runs, ds_int8(ds_self.id), ds_id_array(run_ids));
}

/* Returns the ids of the runs whose commands it locked. */
static List *
claim_by_priority(Statement *claim, const List *excluded_run_ids)
{
    NullableDatum runs = ds_id_array(ds_add_loading_runs(excluded_run_ids));
    NullableDatum full = ds_id_array(ds_full_processes());
    NullableDatum loading = ds_id_array(ds_loading_processes());
    List *run_ids = NIL;

    for (int priority = 0; priority < COMMAND_PRIORITY_COUNT && list_length(run_ids) < PASS_BUDGET; priority++)
    {
        int64 head = ds_find_queue_head(priority);

        if (head != NO_COMMAND_ID)
            run_ids =
                append_run_ids(run_ids, ds_query(claim, ds_int8(ds_self.id), runs, full, loading, ds_int2(priority),
                                                 ds_int8(head), ds_int4(PASS_BUDGET - list_length(run_ids))));
    }
    return run_ids;
}

bool
ds_take_commands(const List *excluded_run_ids)
{
    List *wanted = claim_by_priority(&claim_any, excluded_run_ids);
    Rows claimed = lock_runs_of(wanted);
    List *run_ids = NIL;

    if (claimed.count < list_length(wanted))
        claimed = lock_runs_of(claim_by_priority(&claim_unlocked, excluded_run_ids));
    ds_foreach_row (row, claimed)
    {
        if (ds_pass.tasks_loaded >= PASS_TASK_BUDGET)
            break;
        if (ds_run_is_at_hand(row))
            run_ids = ds_append_id(run_ids, ds_run_from_row(row)->id);
    }
    if (run_ids != NIL)
        carry_out_all(ds_query(&delete_commands, ds_id_array(run_ids)));

    return list_length(run_ids) < claimed.count || claimed.count == PASS_BUDGET;
}

/* The commands are noted before the run is loaded, so that they can be blamed if that fails. */
void
ds_take_commands_for(int64 run_id)
{
    NullableDatum none = ds_id_array(NIL);
    Rows claimed =
        lock_runs_of(append_run_ids(NIL, ds_query(&claim_one, ds_int8(ds_self.id), ds_int8(run_id), none, none)));

    if (claimed.count == 0)
        return;

    Rows commands = ds_query(&delete_commands, ds_int8_array(&run_id, 1));

    ds_foreach_row (row, commands)
        ds_pass.command_ids = ds_append_id(ds_pass.command_ids, ds_column_int(row, 0));
    ds_run_from_row(ds_first_row(claimed));
    carry_out_all(commands);
}

void
ds_reject_commands(int64 run_id, const List *command_ids, const char *message)
{
    ds_query(&reject_commands, ds_int8(run_id), ds_id_array(command_ids), ds_text(message));
}

void
ds_reject_stray_commands(void)
{
    int64 heads[COMMAND_PRIORITY_COUNT];

    for (int priority = 0; priority < COMMAND_PRIORITY_COUNT; priority++)
        heads[priority] = ds_find_queue_head(priority);
    for (int priority = 0; priority < COMMAND_PRIORITY_COUNT; priority++)
        if (heads[priority] != NO_COMMAND_ID)
            ds_query(&reject_strays, ds_int2(priority), ds_int8(heads[priority]));
}
