#include "server/healthcheck.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "server/socket/address.h"

enum { PATIENCE_SECONDS = 3 };

/* HTTP/1.0, so that the reply is not chunked, and ends with the connection. */
static const char REQUEST[] = "GET /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n";

/* Returns NULL, or why there is no reply. Linux takes a wildcard address for loopback. */
static const char *ask(const struct server_address *address, char *reply, size_t capacity)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int fd = socket(address->any.sa_family, SOCK_STREAM, 0);
    if (fd < 0)
        return strerror(errno);
    bool is_answered = setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
                       setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
                       connect(fd, &address->any, address->bytes) == 0 &&
                       send(fd, REQUEST, strlen(REQUEST), MSG_NOSIGNAL) > 0 &&
                       recv(fd, reply, capacity - 1, MSG_WAITALL) >= 0;
    int cause = errno == EAGAIN || errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(fd);
    return is_answered ? NULL : strerror(cause);
}

int server_check_health(const struct config_address *listen)
{
    struct server_address address;
    char reply[4096] = "";
    const char *failure = server_address_resolve(listen, &address);
    if (!failure)
        failure = ask(&address, reply, sizeof reply);
    const char *document = strstr(reply, "\r\n\r\n{");
    if (!failure && (!document || !strstr(document, "\"status\":")))
        failure = "What listens there is another program";
    if (failure) {
        fprintf(stderr,
                "gpuserve: No daemon answers on %s: %s. If it listens elsewhere, say where with "
                "--listen or GPUSERVE_LISTEN.\n",
                listen->text, failure);
        return EXIT_FAILURE;
    }
    fputs(strchr(document, '{'), stdout);
    return strtol(reply + strlen("HTTP/1.x"), NULL, 10) == 200 ? EXIT_SUCCESS : EXIT_FAILURE;
}
