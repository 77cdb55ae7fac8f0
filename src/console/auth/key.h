/* key.h: the key that seals cookies. */
#ifndef DS_CONSOLE_KEY_H
#define DS_CONSOLE_KEY_H

#define DS_COOKIE_KEY_BYTES 32

/* Derives it from the file, or with NULL makes a random one.  Ends the program if the file is no good. */
extern void ds_load_cookie_key(const char *path, unsigned char key[DS_COOKIE_KEY_BYTES]);

#endif
