/* key_text.h: reads a key file, the worker's or the console's, and forgives what editors add. */
#ifndef DS_WORKER_KEY_TEXT_H
#define DS_WORKER_KEY_TEXT_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#define DS_MAX_KEY_FILE_BYTES 4096

typedef struct KeyText
{
    const char *text; /* in the buffer, with no byte-order mark and no space around it */
    size_t length;
    struct stat file;
    char buffer[DS_MAX_KEY_FILE_BYTES + 2];
    char error[PATH_MAX + 128]; /* never quotes the file, which may be all but the key */
} KeyText;

/* False if there is an error. */
extern bool ds_read_key_text(const char *path, KeyText *key);

#endif
