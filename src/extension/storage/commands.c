/* commands.c: only ever inserts, so that a caller's open transaction holds no row that a master needs. */
#include "postgres.h"

#include "commands/trigger.h"
#include "utils/rel.h"

#include "extension/shared/masters.h"
#include "extension/shared/memory.h"
#include "extension/storage/commands.h"
#include "extension/storage/sql.h"

static Statement insert_command = {
    .sql = "INSERT INTO dsched.t_ds_command (process_instance_id, command_type, process_instance_priority,"
           "                                 command_param) "
           "VALUES ($1, $2, $3, $4)",
    .types = {INT8OID, INT2OID, INT2OID, JSONBOID},
};

void
ds_submit_command(int64 run_id, CommandType type, int priority, const Jsonb *params)
{
    ds_require_preloaded();
    ds_query(&insert_command, ds_int8(run_id), ds_int2(type), ds_int2(priority), ds_pointer(params));
}

static Datum
column_of_new_row(const TriggerData *trigger, const char *name, Oid type)
{
    TupleDesc columns = RelationGetDescr(trigger->tg_relation);
    int column = SPI_fnumber(columns, name);
    bool is_null;

    if (column <= 0 || SPI_gettypeid(columns, column) != type)
        elog(ERROR, "a command needs a column \"%s\" of type %u", name, type);
    return SPI_getbinval(trigger->tg_trigtuple, columns, column, &is_null);
}

PG_FUNCTION_INFO_V1(ds_sql_signal_command);

/* Masters look only where they are told to.  As a trigger, this cannot be forgotten by any statement that inserts. */
Datum
ds_sql_signal_command(PG_FUNCTION_ARGS)
{
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(((TriggerData *) fcinfo->context)->tg_event))
        elog(ERROR, "_signal_command() must be called as a row trigger");

    const TriggerData *trigger = (TriggerData *) fcinfo->context;
    int priority = DatumGetInt16(column_of_new_row(trigger, "process_instance_priority", INT2OID));

    if (priority < 0 || priority >= COMMAND_PRIORITY_COUNT)
        elog(ERROR, "a command cannot have priority %d", priority);
    ds_signal_command_at_commit(priority, DatumGetInt64(column_of_new_row(trigger, "id", INT8OID)));
    return PointerGetDatum(trigger->tg_trigtuple);
}
