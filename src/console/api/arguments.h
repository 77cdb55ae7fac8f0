/* arguments.h: what a request gives for a route's parameters. */
#ifndef DS_CONSOLE_ARGUMENTS_H
#define DS_CONSOLE_ARGUMENTS_H

#include "console/api/route.h"

/*
 * Fills an object with the checked values, by name.  It has no member for a parameter that was left out.  An object is
 * there as its text, and a document comes with its "process".
 */
extern bool ds_read_arguments(const Route *route, const ApiRequest *request, json_t *arguments, Reply *refusal);

/* The "process" argument as the views show it. */
extern const char *ds_shown_process(const json_t *arguments);

#endif
