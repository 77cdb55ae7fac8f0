/* reads.c: a backfill's planner asks about the same few items for every run, so each is looked up once. */
#include "postgres.h"

#include "extension/dependency/reads.h"
#include "extension/dependency/upstream.h"
#include "extension/shared/zone.h"

static List *
add_read(List *reads, const Upstream *upstream, Micros from, Micros until)
{
    UpstreamRead *read;

    if (from == until)
        return reads;
    read = palloc(sizeof(UpstreamRead));
    *read = (UpstreamRead){upstream->process_code, upstream->task_code, from, until};
    return lappend(reads, read);
}

/* Leaves out the intervals that hold no fire time, a whole interval at a time however often the upstream fires. */
static List *
add_scheduled_reads(List *reads, const Upstream *upstream, PeriodCursor periods)
{
    DateInterval run = {0};
    DateInterval interval;

    while (ds_next_scheduled_interval(&periods, &interval))
    {
        if (interval.start != run.until)
        {
            reads = add_read(reads, upstream, run.start, run.until);
            run.start = interval.start;
        }
        run.until = interval.until;
    }
    return add_read(reads, upstream, run.start, run.until);
}

List *
ds_possible_reads(UpstreamCache *cache, JsonbContainer *action, int64 process_code, TimestampTz business_time,
                  const char *time_zone)
{
    List *items = ds_dependency_items(ds_read_dependency_tree(action));
    Zone zone = ds_zone(time_zone);
    List *reads = NIL;
    ListCell *cell;

    foreach (cell, items)
    {
        const DependsOn *item = lfirst(cell);
        const Upstream *upstream = ds_cached_upstream(cache, item, InvalidOid, 0);
        Micros own_time = upstream->process_code == process_code ? business_time : NO_TIME;
        PeriodCursor periods;

        if (upstream->process_code == 0 || (item->task != NULL && upstream->task_code == 0) ||
            !ds_item_periods(item, &upstream->history, &zone, business_time, own_time, &periods))
            continue;
        if (item->requirement == REQUIRE_SCHEDULED && !ds_date_value_is_last_scheduled(&item->date_value))
            reads = add_scheduled_reads(reads, upstream, periods);
        else
            reads = add_read(reads, upstream, periods.span.start, periods.span.until);
    }
    return reads;
}
