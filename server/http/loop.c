#include "server/http/loop.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/resources/events.h"
#include "base/thread.h"
#include "server/http/connections.h"
#include "server/http/library_errors.h"

enum {
    SWEEP_MS = 250,
    BUSY_SWEEP_MS = 50, /* while jobs run, since one whose client has left must give way */
    STOPPING_POLL_MS = 20,
};

/* After a stop: for requests that are on their way, and for jobs whose clients have gone. */
#define STRAGGLERS_NS (50 * NS_PER_MS)
#define ORPHANS_NS (500 * NS_PER_MS)
#define SHORTEST_SLEEP_NS 5000 /* a wait that took less found work at once */

struct server_loop {
    struct base_thread thread;
    struct base_mailbox mailbox;
    struct MHD_Daemon *daemon;
    struct server_requests requests;
    struct base_spares spare_requests;
    struct server_kept_responses responses;
    struct server_connections connections;
    _Atomic int64_t grace_ends_ns; /* 0 until a stop */
    int64_t stopped_ns;
    int64_t turn_began_ns; /* when it last slept or gave way */
};

struct arrival {
    struct base_message message;
    struct server_loop *loop;
    int fd;
    struct server_address peer;
};

static void admit(struct base_message *message)
{
    struct arrival *arrival = CONTAINER_OF(message, struct arrival, message);
    arrival->loop->connections.unstarted++;
    /* On failure this closes the socket. */
    MHD_add_connection(arrival->loop->daemon, arrival->fd, &arrival->peer.any, arrival->peer.bytes);
    free(arrival);
}

void server_loop_adopt(struct server_loop *loop, int fd, const struct server_address *peer)
{
    struct arrival *arrival = malloc(sizeof *arrival);
    if (!arrival) {
        close(fd);
        return;
    }
    *arrival = (struct arrival){{.handle = admit}, loop, fd, *peer};
    atomic_fetch_add(&loop->connections.count, 1);
    base_mailbox_post(&loop->mailbox, &arrival->message);
}

size_t server_loop_connections(const struct server_loop *loop)
{
    return atomic_load(&loop->connections.count);
}

static size_t sweep_ms(const struct server_loop *loop)
{
    return loop->requests.pending ? BUSY_SWEEP_MS : SWEEP_MS;
}

static size_t next_timeout_ms(struct server_loop *loop, bool stopping)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
    size_t longest_ms = stopping                        ? STOPPING_POLL_MS
                        : server_loop_connections(loop) ? sweep_ms(loop)
                                                        : INT_MAX;
    bool has_timeout = MHD_get_timeout(loop->daemon, &timeout_ms) == MHD_YES;
    return has_timeout ? size_min(timeout_ms, longest_ms) : longest_ms;
}

static bool has_drained(const struct server_loop *loop)
{
    int64_t elapsed_ns = clock_now_ns() - loop->stopped_ns;
    return loop->requests.open == 0 && (loop->requests.pending == 0 || elapsed_ns > ORPHANS_NS) &&
           (server_loop_connections(loop) == 0 || elapsed_ns > STRAGGLERS_NS);
}

/* The scheduler ends a turn only at a tick, and so would leave a client or the worker on this core
 * waiting for milliseconds. */
static void give_way(struct server_loop *loop, bool only_polls)
{
    bool is_turn_over =
        loop->requests.spin_ns && clock_now_ns() - loop->turn_began_ns >= BASE_SHORT_TURN_NS;
    if (!only_polls && !is_turn_over)
        return;
    sched_yield();
    loop->turn_began_ns = clock_now_ns();
}

static void wait_for_work(struct server_loop *loop, int epoll_fd, int timeout_ms)
{
    int64_t began_ns = clock_now_ns();
    base_mailbox_wait(&loop->mailbox, epoll_fd, timeout_ms);
    int64_t ended_ns = clock_now_ns();
    if (ended_ns - began_ns > SHORTEST_SLEEP_NS)
        loop->turn_began_ns = ended_ns;
}

static void *run_loop(void *argument)
{
    struct server_loop *loop = argument;
    const struct server_requests *requests = &loop->requests;
    int epoll_fd = MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    if (requests->spin_ns)
        base_thread_take_short_turns();
    for (;;) {
        int64_t grace_ends_ns = atomic_load(&loop->grace_ends_ns);
        struct server_requests before = *requests;
        base_mailbox_dispatch(&loop->mailbox);
        server_connections_sweep(&loop->connections, sweep_ms(loop), grace_ends_ns);
        MHD_run(loop->daemon);
        server_connections_drop_unstarted(&loop->connections);
        size_t tick_ms = api_events_tick(requests->thread_state);
        bool stays_awake = requests->awake_until_ns && clock_now_ns() < requests->awake_until_ns;
        give_way(loop, (before.pending > 0 || stays_awake) && requests->pending == before.pending &&
                           requests->open == before.open);
        int timeout_ms = (int)size_min(tick_ms, next_timeout_ms(loop, grace_ends_ns != 0));
        if (grace_ends_ns && timeout_ms > 0 && has_drained(loop))
            return NULL;
        if (grace_ends_ns && clock_now_ns() > grace_ends_ns) {
            /* This one answers what is left, and resumes it: a suspended connection cannot be
             * closed. */
            server_connections_sweep(&loop->connections, sweep_ms(loop), grace_ends_ns);
            return NULL;
        }
        if (!stays_awake)
            wait_for_work(loop, epoll_fd, timeout_ms);
    }
}

static struct MHD_Daemon *start_daemon(struct server_loop *loop, size_t connection_buffer_bytes)
{
    // clang-format off
    return MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG,
        0, NULL, NULL, server_request_handle, &loop->requests,
        MHD_OPTION_EXTERNAL_LOGGER, server_library_errors_answer, &loop->connections,
        MHD_OPTION_NOTIFY_COMPLETED, server_request_complete, &loop->requests,
        MHD_OPTION_NOTIFY_CONNECTION, server_connections_notify, &loop->connections,
        MHD_OPTION_URI_LOG_CALLBACK, server_request_create, &loop->requests,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, connection_buffer_bytes,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        MHD_OPTION_CONNECTION_TIMEOUT, server_silence_seconds(loop->requests.context),
        MHD_OPTION_END);
    // clang-format on
}

struct server_loop *server_loop_create(const struct server_loop_options *options)
{
    struct server_loop *loop = calloc(1, sizeof *loop);
    if (!loop)
        return NULL;
    loop->requests =
        (struct server_requests){.context = options->context,
                                 .thread_state = api_service_add_thread(options->context->service),
                                 .mailbox = &loop->mailbox,
                                 .spares = &loop->spare_requests,
                                 .responses = &loop->responses,
                                 .buffer_bytes = options->connection_buffer_bytes,
                                 .spin_ns = options->spin_ns};
    loop->connections.context = options->context;
    if (base_mailbox_init(&loop->mailbox) && loop->requests.thread_state)
        loop->daemon = start_daemon(loop, options->connection_buffer_bytes);
    if (loop->daemon && base_thread_start(&loop->thread, options->name, run_loop, loop))
        return loop;
    server_loop_join(loop);
    server_loop_destroy(loop);
    return NULL;
}

void server_loop_stop(struct server_loop *loop, int64_t grace_ends_ns)
{
    loop->stopped_ns = clock_now_ns();
    atomic_store(&loop->grace_ends_ns, grace_ends_ns);
    base_mailbox_wake(&loop->mailbox);
}

void server_loop_join(struct server_loop *loop)
{
    base_thread_join(&loop->thread);
    if (loop->requests.pending)
        loop->requests.context->has_orphans = true;
    if (loop->daemon)
        MHD_stop_daemon(loop->daemon);
}

void server_loop_destroy(struct server_loop *loop)
{
    if (!loop)
        return;
    base_mailbox_fini(&loop->mailbox);
    base_spares_fini(&loop->spare_requests);
    server_kept_responses_fini(&loop->responses);
    free(loop);
}
