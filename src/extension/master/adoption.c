/* adoption.c: finds owners that are no longer in shared memory.  The dead stay dead, so there is no race to lose. */
#include "postgres.h"

#include "extension/master/adoption.h"
#include "extension/master/context.h"
#include "extension/settings.h"
#include "extension/storage/sql.h"

/* Hopping from owner to owner costs the same however many runs each has. */
static Statement select_next_owner = {"SELECT master_id FROM dsched.t_ds_process_instance "
                                      "WHERE master_id > $1 AND master_id < $2 ORDER BY master_id LIMIT 1",
                                      {INT8OID, INT8OID}};

static Statement take_over = {"UPDATE dsched.t_ds_process_instance SET master_id = $2 WHERE id = ANY (ARRAY("
                              "    SELECT id FROM dsched.t_ds_process_instance WHERE master_id = $1 "
                              "    LIMIT " PASS_BUDGET_SQL " FOR UPDATE SKIP LOCKED)) "
                              "RETURNING id",
                              {INT8OID, INT8OID}};

static int64
next_living_master(int64 after)
{
    MasterInfo masters[DS_MAX_MASTERS];
    int count = ds_list_masters(masters);
    int64 next = PG_INT64_MAX;

    for (int i = 0; i < count; i++)
        if (masters[i].id > after)
            next = Min(next, masters[i].id);
    return next;
}

/* It looks only between the living: under an old snapshot, each keeps an index entry for every run that it had. */
List *
ds_adopt_runs(void)
{
    List *ids = NIL;
    int64 owner = 0;

    while (ids == NIL && owner < PG_INT64_MAX)
    {
        int64 living = next_living_master(owner);
        Rows next = ds_query(&select_next_owner, ds_int8(owner), ds_int8(living));

        owner = next.count == 0 ? living : ds_column_int(ds_first_row(next), 0);
        if (next.count == 0 || ds_master_is_alive(owner))
            continue;

        Rows taken = ds_query(&take_over, ds_int8(owner), ds_int8(ds_self.id));

        ds_foreach_row (row, taken)
            ids = ds_append_id(ids, ds_column_int(row, 0));
    }
    return ids;
}
