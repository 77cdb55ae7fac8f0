/* run_reads.c: the routes that read runs, their attempts and their logs. */
#include "console/api/route.h"

const Route ds_run_reads[] = {
    {0},
};
