/* path.h: paths, and the patterns with {names} that they fit. */
#ifndef DS_CONSOLE_PATH_H
#define DS_CONSOLE_PATH_H

#include "console/api/route.h"
#include "console/api/text.h"

/* Returns how many segments the pattern's names stand for, or -1 if the path does not fit. */
extern int ds_match_path(const char *pattern, const char *path);

/* Sets each name of a pattern that fits to its decoded segment. */
extern bool ds_read_path(const char *pattern, const char *path, json_t *segments, Reply *refusal);

extern void ds_append_segment(Text *path, const char *name);

#endif
