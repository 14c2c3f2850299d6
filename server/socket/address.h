/* The socket address that the listen setting names. */
#pragma once

#include <netinet/in.h>
#include <sys/un.h>

#include "config/settings.h"

struct server_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t bytes;
};

/* Returns NULL, or why not. */
const char *server_address_resolve(const struct config_address *setting,
                                   struct server_address *address);

/* Whether it is a Unix socket or on loopback. */
bool server_address_is_local(const struct server_address *address);

void server_address_write_url(const struct server_address *address, char *url, size_t capacity);
