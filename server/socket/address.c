#include "server/socket/address.h"

#include <netdb.h>

#include "base/text.h"

/* Where a name has both kinds of address, IPv4 is the one that every client tries. */
static const struct addrinfo *preferred(const struct addrinfo *addresses)
{
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        if (address->ai_family == AF_INET)
            return address;
    }
    return addresses;
}

const char *server_address_resolve(const struct config_address *setting,
                                   struct server_address *address)
{
    *address = (struct server_address){.local.sun_family = AF_UNIX, .bytes = sizeof address->local};
    if (setting->unix_path[0]) {
        TEXT_SET(address->local.sun_path, "%s", setting->unix_path);
        return NULL;
    }
    struct addrinfo *found = NULL;
    int result = getaddrinfo(setting->host, setting->port,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result)
        return gai_strerror(result);
    const struct addrinfo *best = preferred(found);
    address->bytes = best->ai_addrlen;
    memcpy(&address->local, best->ai_addr, best->ai_addrlen);
    freeaddrinfo(found);
    return NULL;
}

bool server_address_is_local(const struct server_address *address)
{
    if (address->any.sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
    return address->any.sa_family == AF_UNIX ||
           ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

void server_address_write_url(const struct server_address *address, char *url, size_t capacity)
{
    if (address->any.sa_family == AF_UNIX) {
        snprintf(url, capacity, "unix:%.107s", address->local.sun_path);
        return;
    }
    char host[80] = "";
    char port[8] = "";
    getnameinfo(&address->any, address->bytes, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(url, capacity, address->any.sa_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s",
             host, port);
}
