/*
 * log_lines.c: reads bytes as UTF-8.
 *
 * No input is an error.  A NUL, a byte that is not part of a valid character, and a character that the database's
 * encoding lacks each become U+FFFD, or a question mark where the encoding lacks that too.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "extension/storage/log_lines.h"

#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

/* A longer line is broken, so that any log fits in values of type text. */
#define MAX_LINE_BYTES (64 * 1024 * 1024)

struct LineDecoder
{
    LineSink sink;
    void *context;
    bool keeps_utf8;
    Oid conversion;         /* from UTF-8; InvalidOid if there is none */
    StringInfoData pending; /* between writes, at most the start of one character */
    StringInfoData line;
};

LineDecoder *
ds_line_decoder_create(LineSink sink, void *context)
{
    LineDecoder *decoder = palloc0(sizeof(LineDecoder));
    int encoding = GetDatabaseEncoding();

    decoder->sink = sink;
    decoder->context = context;
    decoder->keeps_utf8 = encoding == PG_UTF8 || encoding == PG_SQL_ASCII;
    decoder->conversion = FindDefaultConversionProc(PG_UTF8, encoding);
    initStringInfo(&decoder->pending);
    initStringInfo(&decoder->line);
    return decoder;
}

static void
end_line(LineDecoder *decoder)
{
    decoder->sink(decoder->context, decoder->line.data, decoder->line.len);
    resetStringInfo(&decoder->line);
}

/* Takes one valid character, and returns false if the database's encoding lacks it. */
static bool
append_character(LineDecoder *decoder, const char *utf8, int length)
{
    unsigned char converted[MAX_MULTIBYTE_CHAR_LEN * MAX_CONVERSION_GROWTH + 1];

    if (length == 1 || decoder->keeps_utf8)
    {
        appendBinaryStringInfo(&decoder->line, utf8, length);
        return true;
    }
    if (!OidIsValid(decoder->conversion) ||
        pg_do_encoding_conversion_buf(decoder->conversion, PG_UTF8, GetDatabaseEncoding(), (unsigned char *) utf8,
                                      length, converted, sizeof converted, true) != length)
        return false;
    appendStringInfoString(&decoder->line, (const char *) converted);
    return true;
}

static void
append_replacement(LineDecoder *decoder)
{
    if (!append_character(decoder, UTF8_REPLACEMENT, sizeof UTF8_REPLACEMENT - 1))
        appendStringInfoChar(&decoder->line, '?');
}

/* Takes ASCII up to the end of the line, since every encoding has it.  Returns how many bytes that was. */
static int
copy_ascii(StringInfo line, const char *bytes, int available)
{
    int limit = Min(available, MAX_LINE_BYTES - line->len);
    int length = 0;

    while (length < limit && !IS_HIGHBIT_SET(bytes[length]) && bytes[length] != '\0' && bytes[length] != '\n')
        length++;
    appendBinaryStringInfo(line, bytes, length);
    return length;
}

/* Returns how many of the available bytes it used. */
static int
decode_character(LineDecoder *decoder, const char *bytes, int available)
{
    StringInfo line = &decoder->line;

    if (bytes[0] == '\n')
    {
        if (line->len > 0 && line->data[line->len - 1] == '\r')
            line->len--;
        end_line(decoder);
        return 1;
    }
    if (line->len >= MAX_LINE_BYTES)
        end_line(decoder);

    int length = pg_encoding_verifymbchar(PG_UTF8, bytes, available);

    if (length < 0 || !append_character(decoder, bytes, length))
        append_replacement(decoder);
    return Max(length, 1);
}

static void
decode_pending(LineDecoder *decoder, bool more_may_follow)
{
    StringInfo pending = &decoder->pending;
    int used = 0;

    while (used < pending->len)
    {
        int available = pending->len - used;

        /* A line must come out with the write that ends it, for readers take their offsets from that. */
        if (more_may_follow && pg_encoding_mblen(PG_UTF8, pending->data + used) > available &&
            memchr(pending->data + used, '\n', available) == NULL)
            break;

        int copied = copy_ascii(&decoder->line, pending->data + used, available);

        used += copied > 0 ? copied : decode_character(decoder, pending->data + used, available);
    }
    pending->len -= used;
    memmove(pending->data, pending->data + used, pending->len);
}

void
ds_line_decoder_write(LineDecoder *decoder, const char *bytes, int length)
{
    appendBinaryStringInfo(&decoder->pending, bytes, length);
    decode_pending(decoder, true);
}

void
ds_line_decoder_flush(LineDecoder *decoder)
{
    decode_pending(decoder, false);
    if (decoder->line.len > 0)
        end_line(decoder);
}

int
ds_line_decoder_break(LineDecoder *decoder)
{
    if (decoder->line.len > 0)
        end_line(decoder);
    return decoder->pending.len;
}
