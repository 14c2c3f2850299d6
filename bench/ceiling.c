/* The most that libmicrohttpd can do: it drops each body and sends one prebuilt reply. Each thread
 * has its own daemon and its even share of the connections. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 256 };

static enum MHD_Result handle(void *reply, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_bytes, void **slot)
{
    (void)path;
    (void)method;
    (void)version;
    (void)upload;
    if (*slot && *upload_bytes == 0)
        return MHD_queue_response(connection, MHD_HTTP_OK, reply);
    *slot = reply;
    *upload_bytes = 0;
    return MHD_YES;
}

/* One header of `header_bytes` stands for all that gpuserve adds to libmicrohttpd's own. */
static struct MHD_Response *prebuild(char *body, size_t body_bytes, size_t header_bytes)
{
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(body_bytes, body, MHD_RESPMEM_PERSISTENT);
    char padding[512] = "";
    memset(padding, 'x', (header_bytes - strlen("X: \r\n")) % sizeof padding);
    MHD_add_response_header(reply, "X", padding);
    return reply;
}

int main(int argc, char **argv)
{
    size_t threads = argc == 6 ? strtoul(argv[2], NULL, 10) : 0;
    if (threads < 1 || threads > MAX_THREADS) {
        fputs("usage: ceiling PORT THREADS POOL_BYTES BODY_BYTES HEADER_BYTES\n", stderr);
        return 2;
    }
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    size_t pool_bytes = strtoul(argv[3], NULL, 10);
    size_t reply_bytes = strtoul(argv[4], NULL, 10);

    static char *body;
    body = malloc(reply_bytes);
    if (!body)
        return 1;
    memset(body, 'x', reply_bytes);
    struct MHD_Daemon *daemons[MAX_THREADS];
    for (size_t index = 0; index < threads; index++) {
        daemons[index] = MHD_start_daemon(
            MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_NO_LISTEN_SOCKET | MHD_USE_ITC, 0, NULL, NULL,
            handle, prebuild(body, reply_bytes, strtoul(argv[5], NULL, 10)),
            MHD_OPTION_CONNECTION_MEMORY_LIMIT, pool_bytes, MHD_OPTION_END);
        if (!daemons[index])
            return 1;
    }

    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) ||
        listen(listener, SOMAXCONN)) {
        perror("ceiling");
        return 1;
    }
    for (size_t turn = 0;; turn++) {
        int fd = accept(listener, NULL, NULL);
        if (fd >= 0)
            MHD_add_connection(daemons[turn % threads], fd, (struct sockaddr *)&address,
                               sizeof address);
    }
}
