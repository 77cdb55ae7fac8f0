/* listener.h: the socket that takes connections, and the addresses of those who make them. */
#ifndef DS_CONSOLE_LISTENER_H
#define DS_CONSOLE_LISTENER_H

#include <stdbool.h>
#include <sys/socket.h>

#include "console/auth/visitor.h"
#include "core/address.h"

/* Ends the program if it cannot listen. */
extern int ds_listen(const Address *address);

/* Prints the URL, and warns if passwords would cross a network in the clear. */
extern void ds_announce(int listener, bool has_tls);

/* Sets the address and the network. */
extern void ds_place_visitor(Visitor *visitor, const struct sockaddr *peer);

#endif
