/* text.c: strings that grow. */
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console/api/text.h"

void
ds_append_bytes(Text *text, const char *bytes, size_t length)
{
    if (text->data == NULL || text->length + length >= text->capacity)
    {
        size_t capacity = 2 * text->length + length + 1;
        char *data = realloc(text->data, capacity);

        if (data == NULL)
            errx(EXIT_FAILURE, "out of memory");
        text->data = data;
        text->capacity = capacity;
    }
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void
ds_append(Text *text, const char *string)
{
    ds_append_bytes(text, string, strlen(string));
}

void
ds_append_format(Text *text, const char *format, ...)
{
    va_list arguments;
    char *string;

    va_start(arguments, format);
    if (vasprintf(&string, format, arguments) < 0)
        errx(EXIT_FAILURE, "out of memory");
    va_end(arguments);
    ds_append(text, string);
    free(string);
}

void
ds_append_item(Text *text, const char *separator, const char *item)
{
    if (text->length > 0)
        ds_append(text, separator);
    ds_append(text, item);
}
