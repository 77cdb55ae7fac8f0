/* text.h: makes text fit to send or to show.  Each function returns a new string. */
#ifndef DS_WEB_TEXT_H
#define DS_WEB_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Puts U+FFFD for each NUL, and for each byte that is no part of a valid character. */
extern char *ds_mended(const char *bytes, size_t length);

typedef struct TextFit
{
    size_t max_bytes;
    bool counts_as_json;                   /* the limit is on the text with JSON's escapes */
    const char *ellipsis;                  /* ends a text that was cut, within the limit; or NULL */
    const char *(*escape)(const char *at); /* what to write for this character, or NULL to keep it; optional */
} TextFit;

/* Cuts valid UTF-8 between characters, and never within an escape. */
extern char *ds_fit_text(const char *text, TextFit fit);

/* The start of the text, with spaces for its control characters. */
extern char *ds_one_line(const char *text, size_t max_bytes);

extern char *ds_base64(const void *bytes, size_t length);

/* The second masks all that the first has been given.  Mask before cutting: the worker knows no half of a secret. */
extern void ds_conceal(const char *secret);
extern char *ds_concealed(const char *text);

#endif
