/* backfill_reads.c: the routes that read backfills and their progress. */
#include "console/api/route.h"
#include "core/embed.h"

DS_EMBED(ds_backfills_query, "src/console/api/queries/backfills.sql");
DS_EMBED(ds_backfill_query, "src/console/api/queries/backfill.sql");
DS_EMBED(ds_backfill_calendar_query, "src/console/api/queries/backfill_calendar.sql");

const Route ds_backfill_reads[] = {
    {
        .method = "GET",
        .path = "/api/v1/backfills",
        .name = "listBackfills",
        .summary = "Lists backfills, newest first.",
        .schema = "Page<Backfill>",
        .query = ds_backfills_query,
        .parameters = {{"process", PARAMETER_TEXT, "Only those that were started for this process."},
                       {"after", PARAMETER_TEXT, "The \"next\" of the page before."},
                       {"limit", PARAMETER_INTEGER, "The most items to return.", .fallback = "50", .minimum = 1,
                        .maximum = 1000}},
    },
    {
        .method = "GET",
        .path = "/api/v1/backfills/{backfill_id}",
        .name = "getBackfill",
        .summary = "Shows a backfill, with its runs counted.",
        .schema = "Backfill",
        .query = ds_backfill_query,
        .parameters = {{"backfill_id", PARAMETER_INTEGER, "The backfill's id.", .is_required = true}},
    },
    {
        .method = "GET",
        .path = "/api/v1/backfills/{backfill_id}/calendar",
        .name = "getCalendar",
        .summary = "Counts a backfill's runs of one process by day, for 366 days.",
        .schema = "Calendar",
        .query = ds_backfill_calendar_query,
        .parameters = {{"backfill_id", PARAMETER_INTEGER, "The backfill's id.", .is_required = true},
                       {"process", PARAMETER_TEXT, "One of its processes; by default the one that it was started for."},
                       {"from", PARAMETER_DATE, "The first day to show; by default the first that has a run."}},
    },
    {0},
};
