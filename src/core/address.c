/* address.c: splits and checks HOST:PORT. */
#include "core/address.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"

bool
ds_parse_address_or_any_port(const char *text, Address *address)
{
    bool is_bracketed = text[0] == '[';
    const char *host = text + is_bracketed;
    size_t host_length = strspn(host, is_bracketed ? NAME_CHARACTERS ":%" : NAME_CHARACTERS);
    const char *separator = is_bracketed ? "]:" : ":";

    if (host_length == 0 || host_length >= sizeof address->host ||
        strncmp(host + host_length, separator, strlen(separator)) != 0)
        return false;

    const char *port = host + host_length + strlen(separator);
    size_t port_length = strspn(port, DIGITS);
    long number = strtol(port, NULL, 10);

    if (port[port_length] != '\0' || port_length == 0 || port_length >= sizeof address->port || number > 65535)
        return false;
    *address = (Address){0};
    memcpy(address->host, host, host_length);
    memcpy(address->port, port, port_length);
    return true;
}

bool
ds_parse_address(const char *text, Address *address)
{
    Address parsed;

    if (!ds_parse_address_or_any_port(text, &parsed) || strtol(parsed.port, NULL, 10) == 0)
        return false;
    *address = parsed;
    return true;
}
