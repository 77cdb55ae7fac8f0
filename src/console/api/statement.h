/* statement.h: an operation as the SQL that a person would write. */
#ifndef DS_CONSOLE_STATEMENT_H
#define DS_CONSOLE_STATEMENT_H

#include "console/api/route.h"
#include "console/api/text.h"

/* Appends one statement, with no semicolon.  Its meaning does not depend on the session's settings. */
extern bool ds_write_statement(const Route *route, const json_t *arguments, Database *database, Text *sql,
                               Reply *refusal);

#endif
