/* listener.c: all that knows IPv4 from IPv6. */
#include <arpa/inet.h>
#include <err.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console/common/support.h"
#include "console/http/listener.h"

/* A site gets at least a /64. */
#define IPV6_NETWORK_BYTES 8

int
ds_listen(const Address *address)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int error = getaddrinfo(address->host, address->port, &hints, &found);
    int on = 1;

    if (error != 0)
        errx(EXIT_FAILURE, "could not resolve \"%s\": %s", address->host, gai_strerror(error));

    int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_listening = listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                        bind(listener, found->ai_addr, found->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0;

    freeaddrinfo(found);
    if (!is_listening)
        err(EXIT_FAILURE, "could not listen on port %s of %s", address->port, address->host);
    return listener;
}

static bool
is_loopback(const char *numeric_host)
{
    return strcmp(numeric_host, "::1") == 0 || strncmp(numeric_host, "127.", strlen("127.")) == 0;
}

void
ds_announce(int listener, bool has_tls)
{
    struct sockaddr_storage own = {0};
    socklen_t length = sizeof own;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (getsockname(listener, (struct sockaddr *) &own, &length) != 0 ||
        getnameinfo((struct sockaddr *) &own, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        err(EXIT_FAILURE, "could not find the address that it listens on");
    if (!has_tls && !is_loopback(host))
        ds_log("warning: passwords will cross the network in the clear; "
               "use --tls-cert and --tls-key, or put a TLS proxy in front");
    printf(own.ss_family == AF_INET6 ? "listening on %s://[%s]:%s/\n" : "listening on %s://%s:%s/\n",
           has_tls ? "https" : "http", host, port);
    (void) fflush(stdout);
}

void
ds_place_visitor(Visitor *visitor, const struct sockaddr *peer)
{
    if (peer->sa_family == AF_INET)
    {
        inet_ntop(AF_INET, &((const struct sockaddr_in *) peer)->sin_addr, visitor->address, sizeof visitor->address);
        memcpy(visitor->network, visitor->address, sizeof visitor->network);
        return;
    }

    struct in6_addr address = ((const struct sockaddr_in6 *) peer)->sin6_addr;

    inet_ntop(AF_INET6, &address, visitor->address, sizeof visitor->address);
    if (!IN6_IS_ADDR_V4MAPPED(&address))
        memset(address.s6_addr + IPV6_NETWORK_BYTES, 0, sizeof address - IPV6_NETWORK_BYTES);
    inet_ntop(AF_INET6, &address, visitor->network, sizeof visitor->network);
}
