/*
 * python.c: writes the script to a file, and becomes the interpreter.
 *
 * The interpreter reads python_main.py and the values from its standard input, which is a file with no name that never
 * reaches a disk.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/embed.h"
#include "protocol/task_report.h"
#include "task/task.h"

#define SCRIPT_FILE "dsched_task.py"

Perform ds_perform_python;

DS_EMBED(ds_python_main, "src/task/types/python_main.py");

static void
write_script(const char *script)
{
    FILE *file = fopen(SCRIPT_FILE, "wxe");

    if (file == NULL || fputs(script, file) < 0 || fclose(file) != 0)
        ds_fail("could not write \"%s\": %m", SCRIPT_FILE);
}

/* Python reads a JSON string of printable ASCII just as JSON does. */
static void
prepare_input(const json_t *values)
{
    char *literal = json_dumps(json_string(json_dumps(values, JSON_ENSURE_ASCII)), JSON_ENCODE_ANY);
    int input = memfd_create("dsched-python", MFD_CLOEXEC);

    if (literal == NULL)
        ds_fail("the request has no \"values\"");
    if (input < 0 ||
        dprintf(input, "%s\nmain('%s', %d, %s)\n", ds_python_main, SCRIPT_FILE, DS_REPORT_DESCRIPTOR, literal) < 0 ||
        lseek(input, 0, SEEK_SET) != 0 || dup2(input, STDIN_FILENO) < 0)
        ds_fail("could not store the parameters: %m");
    free(literal);
}

void
ds_perform_python(json_t *request)
{
    const char *launcher = getenv("PYTHON_LAUNCHER");

    if (launcher == NULL || launcher[0] == '\0')
        launcher = "python3";
    write_script(ds_required(request, "script"));
    prepare_input(json_object_get(request, "values"));
    fcntl(DS_REPORT_DESCRIPTOR, F_SETFD, 0);
    execlp(launcher, launcher, "-u", "-", (char *) NULL);
    ds_fail("could not start Python \"%s\": %m; an environment can name one with PYTHON_LAUNCHER", launcher);
}
