#include "server/socket/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "server/log.h"
#include "server/socket/address.h"
#include "server/systemd.h"

/* Like most functions here, it returns NULL, or why not. */
static const char *check_exposure(const struct server_address *address,
                                  const struct config_settings *settings)
{
    if (server_address_is_local(address) || settings->no_auth || settings->token[0])
        return NULL;
    return "anyone who can reach that address could run jobs. Set a token with --token-file or "
           "GPUSERVE_TOKEN, add --no-auth to allow it, or listen on 127.0.0.1";
}

/* Deferring lets the acceptor see a connection's first request, and so choose its loop. */
static bool defer_accepting(int fd)
{
    return setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){1}, sizeof(int)) == 0;
}

static const char *listen_on_port(int fd, const struct server_address *address)
{
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        defer_accepting(fd) && bind(fd, &address->any, address->bytes) == 0 &&
        listen(fd, SOMAXCONN) == 0)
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
static const char *listen_on_path(struct server_listener *listener,
                                  const struct server_address *address)
{
    const char *path = address->local.sun_path;
    const char *failure = clear_path(&address->local);
    if (failure)
        return failure;
    if (bind(listener->fd, &address->any, address->bytes) != 0)
        return strerror(errno);
    TEXT_SET(listener->unix_path, "%s", path);
    listener->unix_inode = inode_of(path);
    return chmod(path, S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP) == 0 &&
                   listen(listener->fd, SOMAXCONN) == 0
               ? NULL
               : strerror(errno);
}

static const char *learn_address(struct server_listener *listener, struct server_address *bound)
{
    *bound = (struct server_address){.bytes = sizeof bound->local};
    if (getsockname(listener->fd, &bound->any, &bound->bytes) != 0)
        return strerror(errno);
    if (bound->any.sa_family == AF_UNIX)
        TEXT_SET(listener->unix_path, "%.107s", bound->local.sun_path);
    server_address_write_url(bound, listener->url, sizeof listener->url);
    return NULL;
}

static const char *create(struct server_listener *listener, const struct config_settings *settings)
{
    struct server_address address;
    const char *failure = server_address_resolve(&settings->listen, &address);
    if (!failure)
        failure = check_exposure(&address, settings);
    if (failure)
        return failure;
    listener->fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->fd < 0)
        return strerror(errno);
    failure = address.any.sa_family == AF_UNIX ? listen_on_path(listener, &address)
                                               : listen_on_port(listener->fd, &address);
    return failure ? failure : learn_address(listener, &address);
}

static const char *inherit(struct server_listener *listener, const struct config_settings *settings)
{
    struct server_address address;
    const char *failure = server_systemd_take_socket(&listener->fd);
    if (!failure)
        failure = learn_address(listener, &address);
    if (failure)
        return failure;
    if (address.any.sa_family == AF_UNIX && !listener->unix_path[0])
        return "an abstract socket has no permissions to keep other users out. Give it a path";
    if (fcntl(listener->fd, F_SETFL, O_NONBLOCK) != 0 ||
        (address.any.sa_family != AF_UNIX && !defer_accepting(listener->fd)))
        return strerror(errno);
    return check_exposure(&address, settings);
}

bool server_listener_init(struct server_listener *listener, const struct config_settings *settings)
{
    *listener = (struct server_listener){.fd = -1};
    bool is_inherited = server_systemd_has_socket();
    const char *failure = (is_inherited ? inherit : create)(listener, settings);
    if (failure) {
        server_log(CONFIG_LOG_ERROR, "Cannot listen on %s: %s.",
                   is_inherited ? "the socket that systemd passed" : settings->listen.text,
                   failure);
        server_listener_fini(listener);
    }
    return !failure;
}

void server_listener_fini(struct server_listener *listener)
{
    if (listener->unix_inode && inode_of(listener->unix_path) == listener->unix_inode)
        unlink(listener->unix_path);
    if (listener->fd >= 0)
        close(listener->fd);
    listener->fd = -1;
    listener->unix_inode = 0;
}
