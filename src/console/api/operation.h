/* operation.h: answers a route that calls a function. */
#ifndef DS_CONSOLE_OPERATION_H
#define DS_CONSOLE_OPERATION_H

#include "console/api/route.h"

extern Reply ds_answer_operation(const Route *route, const json_t *arguments, Database *database);

#endif
