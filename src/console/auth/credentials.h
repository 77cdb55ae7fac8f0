/* credentials.h: a user and a password, from each of the forms in which they travel.  Nothing here verifies them. */
#ifndef DS_CONSOLE_CREDENTIALS_H
#define DS_CONSOLE_CREDENTIALS_H

#include <stdbool.h>
#include <stddef.h>

#include "console/database/connect.h"

/* These return NULL, or what is wrong. */
extern const char *ds_fill_credentials(Credentials *credentials, const char *user, size_t user_length,
                                       const char *password, size_t password_length);
extern const char *ds_read_basic(const char *authorization, Credentials *credentials);

#endif
