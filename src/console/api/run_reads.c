/* run_reads.c: the routes that read runs, their attempts and their logs. */
#include <stdint.h>

#include "console/api/route.h"
#include "core/embed.h"

DS_EMBED(ds_runs_query, "src/console/api/queries/runs.sql");
DS_EMBED(ds_run_query, "src/console/api/queries/run.sql");
DS_EMBED(ds_attempts_query, "src/console/api/queries/attempts.sql");
DS_EMBED(ds_log_query, "src/console/api/queries/log.sql");
DS_EMBED(ds_log_text_query, "src/console/api/queries/log_text.sql");
DS_EMBED(ds_waiting_query, "src/console/api/queries/waiting.sql");

/* clang-format off */
#define RUN_ID {"run_id", PARAMETER_INTEGER, "The run's id.", .is_required = true}
#define AFTER {"after", PARAMETER_TEXT, "The \"next\" of the page before."}
#define LIMIT(most) {"limit", PARAMETER_INTEGER, "The most items.", .fallback = "50", .minimum = 1, .maximum = (most)}
#define LOG_PARAMETERS \
    RUN_ID, \
    {"task", PARAMETER_TEXT, "The task's name.", .is_required = true}, \
    {"attempt", PARAMETER_INTEGER, "By default, the latest that has begun.", .minimum = 1, .maximum = INT32_MAX}, \
    {"offset", PARAMETER_INTEGER, "In bytes. A negative one counts from the end, and moves on to a line's start.", \
     .fallback = "0"}
/* clang-format on */

const Route ds_run_reads[] = {
    {
        .method = "GET",
        .path = "/api/v1/runs",
        .name = "list_runs",
        .summary = "Lists runs, newest first: by id, or by schedule time if process, since or until is given.",
        .schema = "Page<Run>",
        .query = ds_runs_query,
        .parameters =
            {
                {"process", PARAMETER_TEXT, "Only the runs of this process."},
                {"state", PARAMETER_TEXTS, "Only the runs in one of these states."},
                {"trigger", PARAMETER_TEXT, "One of manual, schedule, backfill and parent."},
                {"backfill_id", PARAMETER_INTEGER, "Only the runs of this backfill."},
                {"parent_run_id", PARAMETER_INTEGER, "Only the children of this run."},
                {"since", PARAMETER_TIME, "The earliest schedule time."},
                {"until", PARAMETER_TIME, "The first schedule time to leave out."},
                AFTER,
                LIMIT(1000),
            },
    },
    {
        .method = "GET",
        .path = "/api/v1/runs/{run_id}",
        .name = "get_run",
        .summary = "Shows a run.",
        .schema = "RunDetail",
        .query = ds_run_query,
        .parameters = {RUN_ID},
    },
    {
        .method = "GET",
        .path = "/api/v1/runs/{run_id}/attempts",
        .name = "list_attempts",
        .summary = "Lists a run's attempts, by task and then by number.",
        .schema = "Page<Attempt>",
        .query = ds_attempts_query,
        .parameters =
            {
                RUN_ID,
                {"task", PARAMETER_TEXT, "Only the attempts at this task."},
                {"latest", PARAMETER_BOOLEAN, "Only the current attempt of each task.", .fallback = "false"},
                AFTER,
                LIMIT(5000),
            },
    },
    {
        .method = "GET",
        .path = "/api/v1/runs/{run_id}/log",
        .name = "read_log",
        .summary = "Reads up to 256 kB of an attempt's log. A longer line comes in pieces.",
        .schema = "Log",
        .query = ds_log_query,
        .parameters = {LOG_PARAMETERS},
    },
    {
        .method = "GET",
        .path = "/api/v1/runs/{run_id}/log.txt",
        .name = "download_log",
        .summary = "Gives up to 16 MB of an attempt's log as text. If there is more, the last line has its offset.",
        .content_type = "text/plain; charset=utf-8",
        .query = ds_log_text_query,
        .parameters = {LOG_PARAMETERS},
    },
    {
        .method = "GET",
        .path = "/api/v1/runs/{run_id}/waiting",
        .name = "why_waiting",
        .summary = "Lists up to 1,000 things that hold up a run, followed through the runs that it awaits.",
        .schema = "Page<Hold>",
        .query = ds_waiting_query,
        .parameters = {RUN_ID},
    },
    {0},
};
