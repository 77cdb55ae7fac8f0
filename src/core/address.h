/* address.h: HOST:PORT, as users write it. */
#ifndef DS_ADDRESS_H
#define DS_ADDRESS_H

#include <stdbool.h>

typedef struct Address
{
    char host[256]; /* a name, an IPv4 address, or an IPv6 address without its brackets */
    char port[6];
} Address;

/* An IPv6 address must be in brackets, and the port a number from 1 to 65535. */
extern bool ds_parse_address(const char *text, Address *address);

/* Also takes port 0, with which a listener asks for a free one. */
extern bool ds_parse_address_or_any_port(const char *text, Address *address);

#endif
