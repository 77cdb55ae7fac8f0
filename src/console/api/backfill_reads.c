/* backfill_reads.c: the routes that show a backfill. */
#include "console/api/route.h"

const Route ds_backfill_reads[] = {
    {0},
};
