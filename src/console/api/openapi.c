/* openapi.c: the OpenAPI document, made from the rows that answer requests. */
#include "console/api/route.h"

Reply
ds_api_description(void)
{
    json_t *paths = json_object();

    for (const Route *const *table = ds_route_tables; *table != NULL; table++)
        for (const Route *route = *table; route->path != NULL; route++)
            json_object_set_new(paths, route->path, json_pack("{s:{s:s}}", "get", "summary", route->summary));
    return ds_reply_json(200, json_pack("{s:s, s:{s:s, s:s}, s:o}", "openapi", "3.1.0", "info", "title", "dsched",
                                        "version", DS_VERSION, "paths", paths));
}
