/* text.c: strings that grow. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console/api/text.h"
#include "console/common/support.h"

void
ds_append_bytes(Text *text, const char *bytes, size_t length)
{
    if (text->data == NULL || text->length + length >= text->capacity)
    {
        text->capacity = 2 * text->length + length + 1;
        text->data = ds_allocated(realloc(text->data, text->capacity));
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
        string = NULL;
    va_end(arguments);
    ds_append(text, ds_allocated(string));
    free(string);
}

void
ds_append_item(Text *text, const char *separator, const char *item)
{
    if (text->length > 0)
        ds_append(text, separator);
    ds_append(text, item);
}
