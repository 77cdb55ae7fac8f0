/* context.c: the master's shared variables. */
#include "postgres.h"

#include "utils/timestamp.h"

#include "extension/master/context.h"
#include "extension/storage/sql.h"

MasterInfo ds_self;
Pass ds_pass;
MemoryContext ds_master_context;
MemoryContext ds_pass_context;

void
ds_advance_pass_time(void)
{
    TimestampTz now = GetCurrentTimestamp();

    ds_pass.now = Max(ds_pass.now, now);
}

List *
ds_append_id(List *ids, int64 id)
{
    int64 *copy = palloc(sizeof(int64));

    *copy = id;
    return lappend(ids, copy);
}

NullableDatum
ds_id_array(const List *ids)
{
    int64 *values = palloc(sizeof(int64) * (list_length(ids) + 1));

    for (int i = 0; i < list_length(ids); i++)
        values[i] = *(int64 *) list_nth(ids, i);
    return ds_int8_array(values, list_length(ids));
}
