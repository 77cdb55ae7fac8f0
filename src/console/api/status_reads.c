/* status_reads.c: the routes that tell how the installation fares. */
#include "console/api/route.h"

const Route ds_status_reads[] = {
    {0},
};
