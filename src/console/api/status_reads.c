/* status_reads.c: the routes that tell how the installation fares. */
#include "console/api/route.h"
#include "core/embed.h"

DS_EMBED(ds_overview_query, "src/console/api/queries/overview.sql");
DS_EMBED(ds_health_query, "src/console/api/queries/health.sql");
DS_EMBED(ds_workers_query, "src/console/api/queries/workers.sql");
DS_EMBED(ds_metrics_query, "src/console/api/queries/metrics.sql");

const Route ds_status_reads[] = {
    {
        .method = "GET",
        .path = "/api/v1/overview",
        .name = "get_overview",
        .summary = "Shows what failed, what is late, what runs now and what fires next.",
        .schema = "Overview",
        .query = ds_overview_query,
    },
    {
        .method = "GET",
        .path = "/api/v1/health",
        .name = "list_checks",
        .summary = "Checks the installation.",
        .schema = "Page<Check>",
        .query = ds_health_query,
    },
    {
        .method = "GET",
        .path = "/api/v1/workers",
        .name = "list_workers",
        .summary = "Lists all the workers that you may use.",
        .schema = "Page<Worker>",
        .query = ds_workers_query,
    },
    {
        .method = "GET",
        .path = "/metrics",
        .name = "get_metrics",
        .summary = "Gives metrics for Prometheus, of the processes that you may read.",
        .content_type = "text/plain; version=0.0.4; charset=utf-8",
        .query = ds_metrics_query,
    },
    {0},
};
