#include "server/http/connections.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

struct server_connection {
    LIST_ENTRY(server_connection) link;
    int fd;
    struct server_stream *stream;
    bool has_streamed;
};

void server_connections_notify(void *closure, struct MHD_Connection *connection, void **slot,
                               enum MHD_ConnectionNotificationCode code)
{
    struct server_connections *connections = closure;
    struct server_connection *entry = *slot;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        entry = *slot = calloc(1, sizeof *entry);
        if (!entry)
            return;
        entry->fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        LIST_INSERT_HEAD(&connections->open, entry, link);
        atomic_fetch_add(&connections->count, 1);
    } else if (entry) {
        if (!entry->has_streamed && server_socket_has_unsent_bytes(entry->fd))
            server_linger_keep(connections->linger, entry->fd);
        atomic_fetch_sub(&connections->count, 1);
        LIST_REMOVE(entry, link);
        free(entry);
    }
}

void server_connections_set_stream(struct MHD_Connection *connection, struct server_stream *stream)
{
    struct server_connection *entry =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (entry) {
        entry->stream = stream;
        entry->has_streamed = true;
    }
}

static void look_again(const struct server_connection *entry, bool has_left, bool stopping)
{
    if (entry->stream && (has_left || (stopping && server_socket_has_unsent_bytes(entry->fd)))) {
        shutdown(entry->fd, SHUT_RDWR);
        entry->stream->abandon(entry->stream);
    } else if (has_left) {
        /* This changes nothing, but raises a new event. */
        shutdown(entry->fd, SHUT_RD);
    }
}

void server_connections_sweep(struct server_connections *connections, bool stopping)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < connections->next_sweep_ns)
        return;
    connections->next_sweep_ns = now_ns + SERVER_SWEEP_MS * NS_PER_MS;
    for (struct server_connection *next = LIST_FIRST(&connections->open); next;) {
        struct pollfd batch[256];
        const struct server_connection *entry = next;
        size_t count = 0;
        for (; next && count < COUNT_OF(batch); next = LIST_NEXT(next, link))
            batch[count++] = (struct pollfd){next->fd, POLLRDHUP, 0};
        poll(batch, count, 0);
        for (size_t index = 0; index < count; index++, entry = LIST_NEXT(entry, link))
            look_again(entry, batch[index].revents != 0, stopping);
    }
}
