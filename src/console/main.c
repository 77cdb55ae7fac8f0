/* main.c: dsched-console, which dsched executes for its console command. */
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "console/auth/cookie.h"
#include "console/auth/visitor.h"
#include "console/common/support.h"
#include "console/options.h"

/* So Jansson fails only on bad input. */
static void *
allocate(size_t size)
{
    return ds_allocated(malloc(size));
}

int
main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "console") != 0)
        return ds_usage_error(NULL, "start this program with \"dsched console\"");

    ConsoleOptions options = ds_read_options(argc - 1, argv + 1);

    program_invocation_short_name = "dsched console"; /* for err() */
    json_set_alloc_funcs(allocate, free);
    json_object_seed(0);
    ds_set_up_cookies(options.key_path);
    ds_locate_database(options.dbname, options.host, options.port);
    ds_set_up_visitors(options.connections);
    ds_serve(&options.server);
    return EXIT_SUCCESS;
}
