/* iso_time.h: the forms of ISO 8601 that the API takes. */
#ifndef DS_CONSOLE_ISO_TIME_H
#define DS_CONSOLE_ISO_TIME_H

typedef enum TimeForm
{
    TIME_INVALID,
    TIME_DAY,   /* 2025-01-15 */
    TIME_LOCAL, /* 2025-01-15T02:00, perhaps with seconds and a fraction, or a space for the T */
    TIME_WITH_OFFSET,
} TimeForm;

extern TimeForm ds_time_form(const char *text);

#endif
