/* process_reads.c: the routes that read processes, their versions and their grids. */
#include <stdint.h>

#include "console/api/route.h"
#include "core/embed.h"

DS_EMBED(ds_processes_query, "src/console/api/queries/processes.sql");
DS_EMBED(ds_process_query, "src/console/api/queries/process.sql");
DS_EMBED(ds_process_graph_query, "src/console/api/queries/process_graph.sql");
DS_EMBED(ds_process_task_query, "src/console/api/queries/process_task.sql");
DS_EMBED(ds_process_versions_query, "src/console/api/queries/process_versions.sql");
DS_EMBED(ds_process_grid_query, "src/console/api/queries/process_grid.sql");

/* clang-format off */
#define PROCESS {"process", PARAMETER_TEXT, "As project/name, with the slash encoded, or as name.", .is_required = true}
#define VERSION {"version", PARAMETER_INTEGER, "By default the current one.", .minimum = 1, .maximum = INT32_MAX}
#define LIMIT {"limit", PARAMETER_INTEGER, "The most items to return.", .fallback = "50", .minimum = 1, .maximum = 1000}
/* clang-format on */

const Route ds_process_reads[] = {
    {
        .method = "GET",
        .path = "/api/v1/processes",
        .name = "listProcesses",
        .summary = "Lists processes by name.",
        .schema = "Page<Process>",
        .query = ds_processes_query,
        .parameters = {{"search", PARAMETER_TEXT, "A part of the name, in any case."},
                       {"project", PARAMETER_TEXT, "Only those of this project."},
                       {"after", PARAMETER_TEXT, "The \"next\" of the page before."},
                       LIMIT},
    },
    {
        .method = "GET",
        .path = "/api/v1/processes/{process}",
        .name = "getProcess",
        .summary = "Shows a process, with its options and the processes upstream and downstream of it.",
        .schema = "ProcessDetail",
        .query = ds_process_query,
        .parameters = {PROCESS},
    },
    {
        .method = "GET",
        .path = "/api/v1/processes/{process}/document",
        .name = "exportProcess",
        .summary = "Exports a process as a document that can be imported.",
        .schema = "JsonObject",
        .query = "SELECT dsched.export_process($1::text, $2::int)",
        .parameters = {PROCESS, VERSION},
    },
    {
        .method = "GET",
        .path = "/api/v1/processes/{process}/graph",
        .name = "getGraph",
        .summary = "Lists the tasks of a version, each with those that it follows.",
        .schema = "Graph",
        .query = ds_process_graph_query,
        .parameters = {PROCESS, VERSION},
    },
    {
        .method = "GET",
        .path = "/api/v1/processes/{process}/task",
        .name = "getTask",
        .summary = "Shows the definition of a task.",
        .schema = "TaskDetail",
        .query = ds_process_task_query,
        .parameters = {PROCESS, {"task", PARAMETER_TEXT, "The task's name.", .is_required = true}, VERSION},
    },
    {
        .method = "GET",
        .path = "/api/v1/processes/{process}/versions",
        .name = "listVersions",
        .summary = "Lists the versions of a process, newest first.",
        .schema = "Page<Version>",
        .query = ds_process_versions_query,
        .parameters = {PROCESS, {"after", PARAMETER_TEXT, "The \"next\" of the page before."}, LIMIT},
    },
    {
        .method = "GET",
        .path = "/api/v1/processes/{process}/grid",
        .name = "getGrid",
        .summary = "Shows the latest schedule times of a process by its tasks, with the fire times that have no run.",
        .schema = "Grid",
        .query = ds_process_grid_query,
        .parameters = {PROCESS,
                       {"before", PARAMETER_TIME, "Only times before this one, which is in UTC if it has no offset."},
                       {"limit", PARAMETER_INTEGER, "The most columns to return.", .fallback = "30", .minimum = 1,
                        .maximum = 200},
                       {"cells", PARAMETER_BOOLEAN, "Whether to include the tasks' states, of which 100,000 fit.",
                        .fallback = "true"}},
    },
    {0},
};
