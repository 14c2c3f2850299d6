/* One HTTP thread with its own libmicrohttpd daemon. The thread runs the event loop itself, since
 * libmicrohttpd's own stalls when exactly 128 events are ready. */
#pragma once

#include "server/http/request.h"
#include "server/socket/address.h"

struct server_loop;

struct server_loop_options {
    struct server_context *context;
    const char *name;
    size_t connection_buffer_bytes;
    int64_t spin_ns; /* how long to stay awake for a job that is on a device */
};

struct server_loop *server_loop_create(const struct server_loop_options *options);

/* Any thread. The loop takes over `fd`. */
void server_loop_adopt(struct server_loop *loop, int fd, const struct server_address *peer);

/* Any thread. */
size_t server_loop_connections(const struct server_loop *loop);

/* Makes the thread end once its requests have, or the grace period has. No more connections may be
 * given to it. */
void server_loop_stop(struct server_loop *loop, int64_t grace_ends_ns);

/* After a stop: waits for the thread, and closes its connections. */
void server_loop_join(struct server_loop *loop);

/* After a join, and after every thread that wakes requests has ended. */
void server_loop_destroy(struct server_loop *loop);
