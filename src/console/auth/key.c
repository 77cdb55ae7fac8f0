/* key.c: a key file holds any long secret.  What editors add is forgiven, and no message quotes it. */
#include <ctype.h>
#include <err.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "console/auth/key.h"
#include "console/common/support.h"

#define MIN_SECRET_BYTES 32
#define MAX_FILE_BYTES 4096
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HOW_TO_MAKE_ONE "make one with: openssl rand -hex 32"

static void
derive_key(const char *path, const char *text, size_t length, unsigned char *key)
{
    const char *end = text + length;

    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        errx(EXIT_FAILURE, "key file \"%s\" is in UTF-16; save it as UTF-8 or ASCII", path);
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    while (text < end && isspace((unsigned char) *text))
        text++;
    while (text < end && isspace((unsigned char) end[-1]))
        end--;
    if (end - text < MIN_SECRET_BYTES)
        errx(EXIT_FAILURE, "key file \"%s\" has fewer than %d characters; " HOW_TO_MAKE_ONE, path, MIN_SECRET_BYTES);
    SHA256((const unsigned char *) text, end - text, key);
}

static void
read_key_file(const char *path, unsigned char *key)
{
    char text[MAX_FILE_BYTES + 2] = {0};
    FILE *file = fopen(path, "re");
    struct stat found;

    if (file == NULL || fstat(fileno(file), &found) != 0)
        err(EXIT_FAILURE, "could not open key file \"%s\"", path);

    size_t length = fread(text, 1, MAX_FILE_BYTES + 1, file);

    if (ferror(file))
        err(EXIT_FAILURE, "could not read key file \"%s\"", path);
    (void) fclose(file);
    if (length > MAX_FILE_BYTES)
        errx(EXIT_FAILURE, "key file \"%s\" has more than %d bytes; " HOW_TO_MAKE_ONE, path, MAX_FILE_BYTES);
    derive_key(path, text, length, key);
    if (S_ISREG(found.st_mode) && (found.st_mode & (S_IRWXG | S_IRWXO)) != 0)
        ds_log("warning: key file \"%s\" is open to other accounts; run: chmod 600 %s", path, path);
}

void
ds_load_cookie_key(const char *path, unsigned char key[DS_COOKIE_KEY_BYTES])
{
    if (path != NULL)
        read_key_file(path, key);
    else if (RAND_bytes(key, DS_COOKIE_KEY_BYTES) != 1)
        errx(EXIT_FAILURE, "could not make a random key");
}
