#include "server/socket/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "gpu/base/text.h"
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
                             bool may_be_public)
{
    if (!may_be_public && !is_loopback(address->ai_addr))
        return "anyone who can reach that address could run jobs. Set a token with --token-file or "
               "GPUSERVE_TOKEN, add --no-auth to allow it, or listen on 127.0.0.1";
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

static uint64_t inode_of(const char *path)
{
    struct stat file;
    return lstat(path, &file) == 0 ? file.st_ino : 0;
}

/* A socket file that nobody listens on is what a daemon leaves when it is killed. */
static const char *clear_path(const struct sockaddr_un *address)
{
    struct stat file;
    if (lstat(address->sun_path, &file) != 0)
        return NULL;
    if (!S_ISSOCK(file.st_mode))
        return "a file that is no socket is there. Remove it, or choose another path";
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int cause =
        connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ? EAGAIN : errno;
    close(probe);
    if (cause == EAGAIN)
        return "another program listens there. Stop it, or choose another path";
    if (cause != ECONNREFUSED)
        return strerror(cause);
    return unlink(address->sun_path) == 0 ? NULL : strerror(errno);
}

/* Nobody can connect before listen, by when only the owner and the group may. */
static const char *listen_on_path(struct server_listener *listener, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    TEXT_SET(address.sun_path, "%s", path);
    const char *failure = clear_path(&address);
    if (failure)
        return failure;
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->fd < 0 || bind(listener->fd, (struct sockaddr *)&address, sizeof address) != 0)
        return strerror(errno);
    TEXT_SET(listener->unix_path, "%s", path);
    listener->unix_inode = inode_of(path);
    TEXT_SET(listener->url, "unix:%s", path);
    return chmod(path, S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP) == 0 &&
                   listen(listener->fd, SOMAXCONN) == 0
               ? NULL
               : strerror(errno);
}

static const char *listen_on_port(struct server_listener *listener,
                                  const struct config_settings *settings)
{
    const struct config_address *wanted = &settings->listen;
    struct addrinfo *addresses = NULL;
    int result = getaddrinfo(wanted->host, wanted->port,
                             &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    const char *failure =
        result ? gai_strerror(result)
               : listen_on(listener, preferred(addresses), settings->no_auth || settings->token[0]);
    if (!result)
        freeaddrinfo(addresses);
    return failure;
}

bool server_listener_init(struct server_listener *listener, const struct config_settings *settings)
{
    const struct config_address *wanted = &settings->listen;
    *listener = (struct server_listener){.fd = -1};
    const char *failure = wanted->unix_path[0] ? listen_on_path(listener, wanted->unix_path)
                                               : listen_on_port(listener, settings);
    if (!failure)
        return true;
    if (wanted->unix_path[0])
        server_log(CONFIG_LOG_ERROR, "Cannot listen on unix:%s: %s.", wanted->unix_path, failure);
    else
        server_log(CONFIG_LOG_ERROR,
                   strchr(wanted->host, ':') ? "Cannot listen on [%s]:%s: %s."
                                             : "Cannot listen on %s:%s: %s.",
                   wanted->host, wanted->port, failure);
    server_listener_fini(listener);
    return false;
}

void server_listener_fini(struct server_listener *listener)
{
    if (listener->unix_path[0] && inode_of(listener->unix_path) == listener->unix_inode)
        unlink(listener->unix_path);
    if (listener->fd >= 0)
        close(listener->fd);
    listener->fd = -1;
    listener->unix_path[0] = '\0';
}
