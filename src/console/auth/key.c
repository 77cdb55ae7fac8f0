/* key.c: a key file holds any long secret. */
#include <err.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "console/auth/key.h"
#include "console/common/support.h"
#include "worker/key_text.h"

#define MIN_SECRET_BYTES 32

static void
read_key_file(const char *path, unsigned char *key)
{
    KeyText found;

    if (!ds_read_key_text(path, &found))
        errx(EXIT_FAILURE, "%s", found.error);
    if (found.length < MIN_SECRET_BYTES)
        errx(EXIT_FAILURE, "key file \"%s\" has fewer than %d characters; make one with: openssl rand -hex 32", path,
             MIN_SECRET_BYTES);
    SHA256((const unsigned char *) found.text, found.length, key);
    if (S_ISREG(found.file.st_mode) && (found.file.st_mode & (S_IRWXG | S_IRWXO)) != 0)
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
