/* key_file.c: the worker's key, in hexadecimal.  No message quotes the file, which may be all but the key. */
#include <openssl/crypto.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/key_file.h"
#include "worker/key_text.h"
#include "worker/support.h"
#include "worker/tenants.h"

#define KEY_DIGITS ((size_t) 2 * DS_KEY_BYTES)
#define WHAT_IT_NEEDS "it must hold only the %zu hexadecimal digits that define_worker returned"

static void
check_privacy(const char *path, const struct stat *file)
{
    bool is_open = (file->st_mode & (S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH)) != 0;
    bool is_a_tenants = ds_tenants_include(file->st_uid);

    if (ds_tenants_are_other_accounts() && is_a_tenants)
        ds_die("key file \"%s\" belongs to a tenant; run: chown root %s && chmod 600 %s", path, path, path);
    if (ds_tenants_are_other_accounts() && is_open)
        ds_die("key file \"%s\" is open to other accounts; run: chmod 600 %s", path, path);
    if (is_open)
        ds_complain("warning: key file \"%s\" is open to other accounts; run: chmod 600 %s", path, path);
    else if (is_a_tenants)
        ds_complain("warning: tasks run as the owner of key file \"%s\", and can read it; "
                    "to prevent that, run the worker as root with --tenants",
                    path);
}

static void
parse_key(const char *path, const char *text, size_t length, unsigned char *key)
{
    size_t digits = strspn(text, "0123456789abcdefABCDEF");

    if (length == 0)
        ds_die("key file \"%s\" is empty; " WHAT_IT_NEEDS, path, KEY_DIGITS);
    if (digits < length)
        ds_die("character %zu of the key in \"%s\" is not a hexadecimal digit; " WHAT_IT_NEEDS, digits + 1, path,
               KEY_DIGITS);
    if (digits != KEY_DIGITS)
        ds_die("key file \"%s\" has %zu digits; " WHAT_IT_NEEDS, path, digits, KEY_DIGITS);
    for (size_t i = 0; i < DS_KEY_BYTES; i++)
        key[i] = (unsigned char) (16 * OPENSSL_hexchar2int(text[2 * i]) + OPENSSL_hexchar2int(text[2 * i + 1]));
}

void
ds_read_key_file(const char *path, unsigned char key[DS_KEY_BYTES])
{
    KeyText found;

    if (!ds_read_key_text(path, &found))
        ds_die("%s", found.error);
    parse_key(path, found.text, found.length, key);
    if (S_ISREG(found.file.st_mode))
        check_privacy(path, &found.file);
}
