/* key_text.c: the console links this file too, so it uses nothing else of the worker's. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "worker/key_text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define complain(key, ...) (void) snprintf((key)->error, sizeof((key)->error), __VA_ARGS__)

static void
trim(KeyText *key)
{
    const char *text = key->buffer;
    const char *end = text + key->length;

    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    while (text < end && isspace((unsigned char) *text))
        text++;
    while (text < end && isspace((unsigned char) end[-1]))
        end--;
    key->text = text;
    key->length = end - text;
}

bool
ds_read_key_text(const char *path, KeyText *key)
{
    FILE *file = fopen(path, "re");

    *key = (KeyText){0};
    if (file == NULL)
    {
        complain(key, "could not open key file \"%s\": %m", path);
        return false;
    }
    key->length = fread(key->buffer, 1, DS_MAX_KEY_FILE_BYTES + 1, file);
    if (ferror(file) || fstat(fileno(file), &key->file) != 0)
        complain(key, "could not read key file \"%s\": %m", path);
    else if (key->length > DS_MAX_KEY_FILE_BYTES)
        complain(key, "key file \"%s\" is too long; the limit is %d bytes", path, DS_MAX_KEY_FILE_BYTES);
    else if (strncmp(key->buffer, "\xff\xfe", 2) == 0 || strncmp(key->buffer, "\xfe\xff", 2) == 0)
        complain(key, "key file \"%s\" is in UTF-16; save it as UTF-8 or ASCII", path);
    (void) fclose(file);
    trim(key);
    return key->error[0] == '\0';
}
