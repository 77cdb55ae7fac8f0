/*
 * queue_heads.c: keeps searches of the command queue clear of the commands that were taken.
 *
 * While anybody holds an old snapshot, a deleted row and its index entry stay, and a scan from the start would visit
 * every command taken since.  So a search begins where the last one ended.  Commands commit out of order, which is why
 * each commit signals the lowest id that it left.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "extension/master/queue_heads.h"
#include "extension/storage/sql.h"

/* Searches from the start get one part in this many of a master's time. */
#define FULL_SEARCH_SHARE 200

static Statement select_head = {
    "SELECT id FROM dsched.t_ds_command WHERE process_instance_priority = $1 AND id >= $2 ORDER BY id LIMIT 1",
    {INT2OID, INT8OID}};

/* No command has a lower id, bar those yet to be signaled.  Zero asks for a search from the start. */
static int64 heads[COMMAND_PRIORITY_COUNT];

static int64 full_search_us;
static TimestampTz forget_time;

int64
ds_find_queue_head(int priority)
{
    /* Before the query takes its snapshot, which therefore shows all that was signaled. */
    ds_collect_signaled_commands(heads);
    if (heads[priority] == NO_COMMAND_ID)
        return NO_COMMAND_ID;

    TimestampTz began = GetCurrentTimestamp();
    Rows found = ds_query(&select_head, ds_int2(priority), ds_int8(heads[priority]));

    if (heads[priority] == 0)
        full_search_us += GetCurrentTimestamp() - began;
    heads[priority] = found.count == 0 ? NO_COMMAND_ID : ds_column_int(ds_first_row(found), 0);
    return heads[priority];
}

void
ds_forget_queue_heads(void)
{
    memset(heads, 0, sizeof heads);
    full_search_us = 0;
    forget_time = GetCurrentTimestamp();
}

void
ds_doubt_queue_heads(TimestampTz now)
{
    if (now - forget_time >= FULL_SEARCH_SHARE * full_search_us)
        ds_forget_queue_heads();
}
