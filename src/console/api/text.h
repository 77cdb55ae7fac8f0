/* text.h: strings that grow.  The caller frees each result, and running out of memory ends the program. */
#ifndef DS_CONSOLE_API_TEXT_H
#define DS_CONSOLE_API_TEXT_H

#include <stddef.h>

/* Starts as zeros.  After the first append, "data" ends with a NUL. */
typedef struct Text
{
    char *data;
    size_t length;
    size_t capacity;
} Text;

extern void ds_append_bytes(Text *text, const char *bytes, size_t length);
extern void ds_append(Text *text, const char *string);
extern void ds_append_format(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends the separator first, unless the text is empty. */
extern void ds_append_item(Text *text, const char *separator, const char *item);

#endif
