/* route.c: the list of all routes, and what follows from a row. */
#include <string.h>

#include "console/api/route.h"

const Route *const ds_route_tables[] = {ds_run_reads,    ds_process_reads, ds_backfill_reads,
                                        ds_status_reads, ds_operations,    NULL};

const Parameter ds_preview_parameter = {"preview", PARAMETER_BOOLEAN, "Answers with the SQL, and runs nothing."};

int
ds_count_parameters(const Route *route)
{
    int count = 0;

    while (count < DS_MAX_PARAMETERS && route->parameters[count].name != NULL)
        count++;
    return count;
}

bool
ds_is_in_path(const Route *route, const Parameter *parameter)
{
    size_t length = strlen(parameter->name);

    for (const char *brace = strchr(route->path, '{'); brace != NULL; brace = strchr(brace + 1, '{'))
        if (strncmp(brace + 1, parameter->name, length) == 0 && brace[1 + length] == '}')
            return true;
    return false;
}
