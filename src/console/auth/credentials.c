/* credentials.c: the one door through which a user and a password come in. */
#include <openssl/evp.h>
#include <string.h>
#include <strings.h>

#include "console/auth/credentials.h"

#define SCHEME "Basic "
#define MAX_ENCODED_BYTES 2048
#define TOO_LONG "the user may have at most 63 bytes, and the password 1024"

const char *
ds_fill_credentials(Credentials *credentials, const char *user, size_t user_length, const char *password,
                    size_t password_length)
{
    if (user_length == 0 || password_length == 0)
        return "the user and the password must not be empty";
    if (user_length > DS_MAX_USER_BYTES || password_length > DS_MAX_PASSWORD_BYTES)
        return TOO_LONG;
    if (memchr(user, '\0', user_length) != NULL || memchr(password, '\0', password_length) != NULL)
        return "the user and the password must not contain a NUL";
    *credentials = (Credentials){0};
    memcpy(credentials->user, user, user_length);
    memcpy(credentials->password, password, password_length);
    return NULL;
}

/* libmicrohttpd's own reader would cut a password short at a NUL. */
const char *
ds_read_basic(const char *authorization, Credentials *credentials)
{
    char pair[MAX_ENCODED_BYTES];

    if (strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return "the only scheme of authorization is Basic";

    const char *encoded = authorization + strlen(SCHEME);
    size_t encoded_length = strlen(encoded);

    if (encoded_length > MAX_ENCODED_BYTES)
        return TOO_LONG;

    int length = EVP_DecodeBlock((unsigned char *) pair, (const unsigned char *) encoded, (int) encoded_length);

    /* It decodes the padding too. */
    for (const char *pad = strchr(encoded, '='); pad != NULL; pad = strchr(pad + 1, '='))
        length--;

    const char *colon = length > 0 ? memchr(pair, ':', length) : NULL;

    if (colon == NULL)
        return "the Authorization header must hold USER:PASSWORD in base64";
    return ds_fill_credentials(credentials, pair, colon - pair, colon + 1, pair + length - (colon + 1));
}
