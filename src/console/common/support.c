/* support.c: the log, memory and the clock. */
#include <err.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "console/common/support.h"
#include "core/utf8.h"

#define MAX_LINE_BYTES 2048

static bool
is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || code == 0x2028 || code == 0x2029;
}

void
ds_log(const char *format, ...)
{
    char line[MAX_LINE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    (void) vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *next = line, *end = line + strlen(line); next < end;)
    {
        uint32_t code;
        size_t length = ds_decode_utf8(next, (size_t) (end - next), &code);

        if (length == 0)
            *next = '?';
        else if (is_control(code))
            memset(next, ' ', length);
        next += length > 0 ? length : 1;
    }
    (void) fprintf(stderr, "dsched console: %s\n", line);
}

void *
ds_allocated(void *memory)
{
    if (memory == NULL)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

static void *
allocate(size_t size)
{
    return ds_allocated(malloc(size));
}

char *
ds_valid_utf8(const char *text)
{
    return ds_mend_utf8(text, strlen(text), allocate);
}

int64_t
ds_monotonic_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * DS_MS_PER_S + now.tv_nsec / 1000000;
}
