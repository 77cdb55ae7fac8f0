/* command_client.c: hands the commands that need libpq to other programs, so that no worker or supervisor loads it. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "worker/support.h"

/* It is installed beside us.  The hint, if any, is for when it is not. */
static int
execute(const char *program, char **argv, const char *hint)
{
    char own[PATH_MAX];
    char *path = realpath("/proc/self/exe", own) ? ds_format("%s/%s", dirname(own), program) : NULL;

    if (path != NULL)
        execv(path, argv - 1); /* the whole command line, of which main passed on the rest */

    int error = errno;

    (void) fprintf(stderr, "dsched: could not execute \"%s\": %s\n", path != NULL ? path : program, strerror(error));
    if (error == ENOENT && hint != NULL)
        (void) fprintf(stderr, "%s\n", hint);
    free(path);
    return EXIT_FAILURE;
}

static int
execute_client(int argc, char **argv)
{
    return execute("dsched-client", argv, NULL);
}

static int
execute_console(int argc, char **argv)
{
    return execute("dsched-console", argv,
                   "The console is in the Debian package dsched. A build from source needs libmicrohttpd's headers.");
}

const CliCommand ds_command_run = {"run", "run a process and follow its logs", execute_client};
const CliCommand ds_command_backfill = {"backfill", "run a process for past days", execute_client};
const CliCommand ds_command_import = {"import", "define processes from files, ours or DolphinScheduler's",
                                      execute_client};
const CliCommand ds_command_export = {"export", "print processes as JSON", execute_client};
const CliCommand ds_command_console = {"console", "serve the web pages and the HTTP API", execute_console};
