/* support.c: the log, memory and the clock. */
#include <err.h>
#include <openssl/asn1.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "console/common/support.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"
#define MAX_CHARACTER_BYTES 4
#define MAX_LINE_BYTES 2048

/* Returns the length of the character that the text begins with, or 0 if it is not UTF-8. */
static int
decode_character(const char *text, unsigned long *code)
{
    int length = UTF8_getc((const unsigned char *) text, (int) strnlen(text, MAX_CHARACTER_BYTES), code);

    return length > 0 && *code <= 0x10ffff && (*code < 0xd800 || *code > 0xdfff) ? length : 0;
}

static bool
is_control(unsigned long code)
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
    for (char *next = line; *next != '\0';)
    {
        unsigned long code;
        int length = decode_character(next, &code);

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

char *
ds_valid_utf8(const char *text)
{
    char *copy = ds_allocated(malloc(strlen(text) * strlen(REPLACEMENT_CHARACTER) + 1));
    char *end = copy;

    while (*text != '\0')
    {
        unsigned long code;
        int length = decode_character(text, &code);

        end = length > 0 ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT_CHARACTER);
        text += length > 0 ? length : 1;
    }
    *end = '\0';
    return copy;
}

int64_t
ds_monotonic_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * DS_MS_PER_S + now.tv_nsec / 1000000;
}
