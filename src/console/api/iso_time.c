/*
 * iso_time.c: checks days and times.  PostgreSQL would also take "yesterday" and "01/02/03", whose meaning depends on
 * the session, and its errors would not name the parameter.
 */
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "console/api/iso_time.h"

#define DIGITS "0123456789"
#define MAX_FRACTION_DIGITS 9
#define MAX_OFFSET_HOURS 15

/* Steps over one of the marks, if any are given, and then exactly that many digits.  Returns -1 if they are not there.
 */
static int
take_field(const char **cursor, const char *marks, size_t digits, int maximum)
{
    const char *next = *cursor;
    int value = 0;

    if (marks != NULL && (*next == '\0' || strchr(marks, *next++) == NULL))
        return -1;
    if (strspn(next, DIGITS) < digits)
        return -1;
    while (digits-- > 0)
        value = 10 * value + (*next++ - '0');
    if (value > maximum)
        return -1;
    *cursor = next;
    return value;
}

static bool
take_day(const char **cursor)
{
    int year = take_field(cursor, NULL, 4, 9999);
    int month = take_field(cursor, "-", 2, 12);
    int day = take_field(cursor, "-", 2, 31);
    struct tm fields = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};

    (void) timegm(&fields); /* carries a day that the month lacks into the next */
    return year > 0 && month > 0 && fields.tm_mday == day;
}

static bool
take_clock(const char **cursor)
{
    if (take_field(cursor, "Tt ", 2, 23) < 0 || take_field(cursor, ":", 2, 59) < 0)
        return false;
    if (take_field(cursor, ":", 2, 59) < 0 || **cursor != '.')
        return true;

    size_t digits = strspn(*cursor + 1, DIGITS);

    *cursor += 1 + digits;
    return digits > 0 && digits <= MAX_FRACTION_DIGITS;
}

static bool
is_offset(const char *text)
{
    if (strcasecmp(text, "Z") == 0)
        return true;
    if (take_field(&text, "+-", 2, MAX_OFFSET_HOURS) < 0)
        return false;
    if (take_field(&text, ":", 2, 59) >= 0)
        (void) take_field(&text, ":", 2, 59); /* local mean time has seconds */
    else
        (void) take_field(&text, NULL, 2, 59);
    return *text == '\0';
}

TimeForm
ds_time_form(const char *text)
{
    if (!take_day(&text))
        return TIME_INVALID;
    if (*text == '\0')
        return TIME_DAY;
    if (!take_clock(&text))
        return TIME_INVALID;
    if (*text == '\0')
        return TIME_LOCAL;
    return is_offset(text) ? TIME_WITH_OFFSET : TIME_INVALID;
}
