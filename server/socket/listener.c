#include "server/socket/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "server/log.h"

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* Where a name has both kinds of address, IPv4 is the one that every client tries. */
static const struct addrinfo *preferred(const struct addrinfo *addresses)
{
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        if (address->ai_family == AF_INET)
            return address;
    }
    return addresses;
}

static bool write_url(struct server_listener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t bytes = sizeof bound;
    char host[80];
    char port[8];
    if (getsockname(listener->fd, (struct sockaddr *)&bound, &bytes) != 0 ||
        getnameinfo((struct sockaddr *)&bound, bytes, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    snprintf(listener->url, sizeof listener->url,
             bound.ss_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host, port);
    return true;
}

/* Returns NULL, or why not. */
static const char *listen_on(struct server_listener *listener, const struct addrinfo *address,
                             bool no_auth)
{
    if (!no_auth && !is_loopback(address->ai_addr))
        return "anyone who can reach that address could run jobs. Add --no-auth to allow it, or "
               "listen on 127.0.0.1";
    /* Deferring lets the acceptor see a connection's first request, and so choose its loop. */
    const int on = 1;
    int fd = listener->fd =
        socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &on, sizeof on) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
        write_url(listener))
        return NULL;
    return errno == EADDRINUSE
               ? "the port is in use. Stop the program that has it, or choose another with --listen"
               : strerror(errno);
}

bool server_listener_init(struct server_listener *listener, const struct config_settings *settings)
{
    const struct config_address *wanted = &settings->listen;
    struct addrinfo *addresses = NULL;
    listener->fd = -1;
    int result = getaddrinfo(wanted->host, wanted->port,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    const char *failure = result ? gai_strerror(result)
                                 : listen_on(listener, preferred(addresses), settings->no_auth);
    if (!result)
        freeaddrinfo(addresses);
    if (failure) {
        server_log(CONFIG_LOG_ERROR,
                   strchr(wanted->host, ':') ? "Cannot listen on [%s]:%s: %s."
                                             : "Cannot listen on %s:%s: %s.",
                   wanted->host, wanted->port, failure);
        server_listener_fini(listener);
    }
    return !failure;
}

void server_listener_fini(struct server_listener *listener)
{
    if (listener->fd >= 0)
        close(listener->fd);
    listener->fd = -1;
}
