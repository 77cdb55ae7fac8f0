/* text.c: mends, cuts and masks UTF-8. */
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/masker.h"
#include "core/utf8.h"
#include "task/web/text.h"

static const char **secrets;
static int secret_count;

static void *
allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (memory == NULL)
        abort();
    return memory;
}

char *
ds_mended(const char *bytes, size_t length)
{
    return ds_mend_utf8(bytes, length, allocate);
}

static size_t
json_length(const char *bytes, size_t length)
{
    size_t total = length;

    for (size_t i = 0; i < length; i++)
        if (strchr("\"\\\b\f\n\r\t", bytes[i]) != NULL)
            total += 1;
        else if ((unsigned char) bytes[i] < ' ')
            total += strlen("u0000");
    return total;
}

char *
ds_fit_text(const char *text, TextFit fit)
{
    const char *ellipsis = fit.ellipsis != NULL ? fit.ellipsis : "";
    char *fitted = allocate(fit.max_bytes + 1);
    char *end = fitted;
    char *cut = fitted; /* the last place that leaves room for the ellipsis */
    size_t used = 0;

    for (const char *at = text; *at != '\0'; at += ds_utf8_length(*at))
    {
        const char *escape = fit.escape != NULL ? fit.escape(at) : NULL;
        const char *piece = escape != NULL ? escape : at;
        size_t length = escape != NULL ? strlen(escape) : ds_utf8_length(*at);

        used += fit.counts_as_json ? json_length(piece, length) : length;
        if (used > fit.max_bytes)
        {
            memcpy(cut, ellipsis, strlen(ellipsis) + 1);
            break;
        }
        end = mempcpy(end, piece, length);
        if (used + strlen(ellipsis) <= fit.max_bytes)
            cut = end;
    }
    return fitted;
}

static const char *
blank_control(const char *at)
{
    return (unsigned char) *at < ' ' || *at == '\x7F' ? " " : NULL;
}

char *
ds_one_line(const char *text, size_t max_bytes)
{
    char *line = ds_fit_text(text, (TextFit){max_bytes, .ellipsis = "...", .escape = blank_control});

    for (size_t length = strlen(line); length > 0 && line[length - 1] == ' ';)
        line[--length] = '\0';
    return line;
}

char *
ds_base64(const void *bytes, size_t length)
{
    char *text = allocate((length + 2) / 3 * 4 + 1);

    EVP_EncodeBlock((unsigned char *) text, bytes, (int) length);
    return text;
}

void
ds_conceal(const char *secret)
{
    if (secret == NULL)
        return;

    const char **longer = (const char **) reallocarray((void *) secrets, (size_t) secret_count + 1, sizeof(char *));

    if (longer == NULL)
        abort();
    secrets = longer;
    secrets[secret_count++] = secret;
}

char *
ds_concealed(const char *text)
{
    Masker *masker = ds_masker_create(secrets, secret_count, allocate);
    char *masked = ds_mask_text(masker, text, allocate);

    free(masker);
    return masked;
}
