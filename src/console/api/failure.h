/* failure.h: the server's errors as answers. */
#ifndef DS_CONSOLE_FAILURE_H
#define DS_CONSOLE_FAILURE_H

#include <stdbool.h>

#include "console/api/api.h"

#define SQLSTATE_INVALID_PARAMETER_VALUE "22023"
#define SQLSTATE_INVALID_TEXT_REPRESENTATION "22P02"
#define SQLSTATE_UNDEFINED_OBJECT "42704"
#define SQLSTATE_PROGRAM_LIMIT_EXCEEDED "54000"

/* How much of the visitor's text a message repeats. */
#define EXCERPT "%.200s"

extern bool ds_is_connection_lost(const PGresult *result);
extern Reply ds_reply_failure(const PGresult *result);

#endif
