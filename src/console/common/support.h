/* support.h: the log, memory and the clock.  Any thread may call these. */
#ifndef DS_CONSOLE_SUPPORT_H
#define DS_CONSOLE_SUPPORT_H

#include <stddef.h>
#include <stdint.h>

#define DS_MS_PER_S INT64_C(1000)

/* Writes one line to stderr, whatever the text holds. */
extern void ds_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the program if an allocation gave NULL. */
extern void *ds_allocated(void *memory) __attribute__((returns_nonnull));

/* Returns a copy with U+FFFD for each byte that is not part of a UTF-8 character. */
extern char *ds_valid_utf8(const char *text);

extern int64_t ds_monotonic_ms(void);

#endif
