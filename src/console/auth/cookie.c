/* cookie.c: AES-256-GCM over an expiry, a user and a password.  A value is the nonce, the tag and that, in hex. */
#include <endian.h>
#include <err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "console/auth/cookie.h"
#include "console/auth/key.h"
#include "console/common/support.h"

/* Only so much of the password's length shows. */
#define PADDING_BYTES 64

/* It is sent without the unused end of the password. */
typedef struct Contents
{
    uint64_t expiry; /* big-endian seconds since 1970 */
    Credentials credentials;
    char padding[PADDING_BYTES];
} Contents;

typedef struct Sealed
{
    unsigned char nonce[12];
    unsigned char tag[16];
    unsigned char text[sizeof(Contents)];
} Sealed;

static unsigned char key[DS_COOKIE_KEY_BYTES];
static bool has_key_file;

void
ds_set_up_cookies(const char *key_path)
{
    ds_load_cookie_key(key_path, key);
    has_key_file = key_path != NULL;
}

/*
 * Consoles that can open each other's cookies agree on the name.  A key that was made at the start would leave one more
 * cookie in the browser with each restart, so the host and port that the browser asked for take its place.
 */
CookieName
ds_name_cookie(const char *host)
{
    const char *site = host != NULL ? host : "";
    const char *database = ds_database_name();
    unsigned char digest[EVP_MAX_MD_SIZE];
    CookieName name;

    if (HMAC(EVP_sha256(), has_key_file ? (const void *) key : site, (int) (has_key_file ? sizeof key : strlen(site)),
             (const unsigned char *) database, strlen(database), digest, NULL) == NULL)
        errx(EXIT_FAILURE, "could not name a cookie");
    (void) snprintf(name.text, sizeof name.text, "dsched_session_%02x%02x%02x%02x", digest[0], digest[1], digest[2],
                    digest[3]);
    return name;
}

/* Sealing sets the tag, and opening checks it.  It covers the database's name too. */
static bool
run_cipher(bool is_sealing, Sealed *sealed, const void *from, void *to, size_t length)
{
    EVP_CIPHER_CTX *cipher = ds_allocated(EVP_CIPHER_CTX_new());
    const char *database = ds_database_name();
    int written;
    bool is_done = EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key, sealed->nonce, is_sealing) &&
                   EVP_CipherUpdate(cipher, NULL, &written, (const unsigned char *) database, (int) strlen(database)) &&
                   EVP_CipherUpdate(cipher, to, &written, from, (int) length) &&
                   (is_sealing || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, sizeof sealed->tag, sealed->tag)) &&
                   EVP_CipherFinal_ex(cipher, (unsigned char *) to + written, &written) &&
                   (!is_sealing || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, sizeof sealed->tag, sealed->tag));

    EVP_CIPHER_CTX_free(cipher);
    return is_done;
}

char *
ds_seal_cookie(const Credentials *credentials, int lifetime_s)
{
    Contents contents = {htobe64(time(NULL) + lifetime_s), *credentials};
    size_t length =
        offsetof(Contents, credentials.password) + (strlen(credentials->password) / PADDING_BYTES + 1) * PADDING_BYTES;
    Sealed sealed;
    size_t size = 2 * sizeof sealed + 1;
    char *value = ds_allocated(malloc(size));

    if (RAND_bytes(sealed.nonce, sizeof sealed.nonce) != 1 ||
        !run_cipher(true, &sealed, &contents, sealed.text, length) ||
        !OPENSSL_buf2hexstr_ex(value, size, NULL, (unsigned char *) &sealed, offsetof(Sealed, text) + length, '\0'))
        errx(EXIT_FAILURE, "could not seal a cookie");
    return value;
}

bool
ds_open_cookie(const char *value, Credentials *credentials)
{
    Contents contents = {0};
    Sealed sealed;
    size_t length;

    if (!OPENSSL_hexstr2buf_ex((unsigned char *) &sealed, sizeof sealed, &length, value, '\0') ||
        length <= offsetof(Sealed, text) ||
        !run_cipher(false, &sealed, sealed.text, &contents, length - offsetof(Sealed, text)) ||
        (time_t) be64toh(contents.expiry) <= time(NULL))
        return false;
    *credentials = contents.credentials;
    return true;
}
