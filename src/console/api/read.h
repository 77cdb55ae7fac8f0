/* read.h: answers a route that has a query. */
#ifndef DS_CONSOLE_READ_H
#define DS_CONSOLE_READ_H

#include "console/api/route.h"

extern Reply ds_answer_read(const Route *route, const json_t *arguments, Database *database);

#endif
