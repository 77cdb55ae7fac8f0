/* process_reads.c: the routes that show a process. */
#include "console/api/route.h"

const Route ds_process_reads[] = {
    {0},
};
