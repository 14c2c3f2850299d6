/* The open connections of one loop, and what libmicrohttpd leaves undone at their end. The loop's
 * thread alone, but for `count`. */
#pragma once

#include <microhttpd.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "server/socket/linger.h"

enum { SERVER_SWEEP_MS = 250 };

/* It starts zeroed, but for `linger`. */
struct server_connections {
    struct server_linger *linger;
    atomic_size_t count; /* open, or on their way to the loop */
    LIST_HEAD(, server_connection) open;
    int64_t next_sweep_ns;
};

/* A reply with no set end. While it waits for its next part, libmicrohttpd does not watch it. */
struct server_stream {
    void (*abandon)(struct server_stream *stream);
};

/* NULL when it has ended. Nothing waits for a client to read the rest of a stream. */
void server_connections_set_stream(struct MHD_Connection *connection, struct server_stream *stream);

/* For MHD_OPTION_NOTIFY_CONNECTION. Its closure is a struct server_connections. */
void server_connections_notify(void *closure, struct MHD_Connection *connection, void **slot,
                               enum MHD_ConnectionNotificationCode code);

/* libmicrohttpd misses the end of a client's stream if it arrives together with the last bytes.
 * This has it look again at each such connection, at most every SERVER_SWEEP_MS. It also
 * abandons streams whose client has left, or would hold up a stop. */
void server_connections_sweep(struct server_connections *connections, bool stopping);
