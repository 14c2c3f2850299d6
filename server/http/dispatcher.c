#include "server/http/dispatcher.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/http/media.h"
#include "server/http/response.h"
#include "server/log.h"

#define SMALL_BUFFER_BYTES (32 * KIB)
#define BULK_BUFFER_BYTES (256 * KIB)
#define BULK_BODY_BYTES (128 * KIB)
#define TRIM_PERIOD_NS NS_PER_SECOND

enum {
    ACCEPTS_PER_TURN = 1024,
    PROBE_CONNECTIONS = 32,  /* beyond max-connections, for health checks alone */
    PROBE_WAIT_MS = 2,       /* for a request, where accepting is not deferred until it comes */
    OTHER_DESCRIPTORS = 128, /* for CUDA, NVML and files */
    LOOP_DESCRIPTORS = 3,
    CONNECTIONS_WORTH_A_TRIM = 64,
};

struct server_dispatcher {
    struct server_context *context;
    size_t max_connections;
    struct api_thread_state *thread_state; /* of the accepting thread */
    size_t peak_since_trim;                /* of open connections */
    size_t peak_in_period;
    int64_t period_ends_ns;
    size_t loop_count;
    struct server_loop *loops[]; /* `threads` for small requests, then as many for bulk */
};

enum opening { NOTHING_TO_PARSE, BODY_TO_PARSE, UPLOAD };

static enum opening peek_at_first_request(int fd)
{
    static const char LENGTH_HEADER[] = "\ncontent-length:";
    char head[4096];
    ssize_t bytes = recv(fd, head, sizeof head - 1, MSG_PEEK);
    if (bytes <= 0)
        return BODY_TO_PARSE; /* for all that is known */
    head[bytes] = '\0';
    const char *length = strcasestr(head, LENGTH_HEADER);
    if (!length)
        return strcasestr(head, "\ntransfer-encoding:") ? UPLOAD : NOTHING_TO_PARSE;
    if (strtoull(length + strlen(LENGTH_HEADER), NULL, 10) > BULK_BODY_BYTES)
        return UPLOAD;
    return strcasestr(head, "\ncontent-type: " API_TYPE_RAW) ? NOTHING_TO_PARSE : BODY_TO_PARSE;
}

static struct server_loop *least_busy(struct server_loop *const *loops, size_t count)
{
    struct server_loop *best = loops[0];
    for (size_t index = 1; index < count; index++) {
        if (server_loop_connections(loops[index]) < server_loop_connections(best))
            best = loops[index];
    }
    return best;
}

/* A request with nothing to parse costs its client as much as it costs here. With a client on this
 * machine, all of the loops would then be more threads than cores, and replies would wait for the
 * scheduler. */
static struct server_loop *choose_loop(const struct server_dispatcher *dispatcher, int fd,
                                       const struct server_address *peer)
{
    size_t threads = dispatcher->context->settings->threads;
    enum opening opening = peek_at_first_request(fd);
    if (opening == UPLOAD)
        return least_busy(dispatcher->loops + threads, threads);
    bool leaves_cores = opening == NOTHING_TO_PARSE && server_address_is_local(peer);
    return least_busy(dispatcher->loops, leaves_cores ? size_divide_up(2 * threads, 3) : threads);
}

static bool opens_with_probe(int fd)
{
    char head[sizeof "HEAD /healthz"] = "";
    poll(&(struct pollfd){fd, POLLIN, 0}, 1, PROBE_WAIT_MS);
    return recv(fd, head, sizeof head - 1, MSG_PEEK) > 0 &&
           (strstr(head, " /healthz") || strstr(head, " /readyz"));
}

static size_t count_connections(struct server_dispatcher *dispatcher)
{
    size_t connections = 0;
    for (size_t index = 0; index < dispatcher->loop_count; index++)
        connections += server_loop_connections(dispatcher->loops[index]);
    dispatcher->peak_in_period = size_max(dispatcher->peak_in_period, connections);
    return connections;
}

/* The allocator keeps the buffers of closed connections. A trim waits for a whole period with fewer
 * of them, so that clients who keep reconnecting still find those buffers in memory. */
void server_dispatcher_trim_memory(struct server_dispatcher *dispatcher)
{
    count_connections(dispatcher);
    if (clock_now_ns() < dispatcher->period_ends_ns)
        return;
    dispatcher->period_ends_ns = clock_now_ns() + TRIM_PERIOD_NS;
    size_t peak = dispatcher->peak_in_period;
    bool has_fallen = peak + CONNECTIONS_WORTH_A_TRIM <= dispatcher->peak_since_trim;
    if (has_fallen)
        malloc_trim(0);
    dispatcher->peak_since_trim = has_fallen ? peak : size_max(peak, dispatcher->peak_since_trim);
    dispatcher->peak_in_period = 0;
}

static bool has_room(struct server_dispatcher *dispatcher, int fd)
{
    size_t connections = count_connections(dispatcher);
    if (connections < dispatcher->max_connections)
        return true;
    dispatcher->context->refused_ns[SERVER_OF_CONNECTIONS] = clock_now_ns();
    return connections < dispatcher->max_connections + PROBE_CONNECTIONS && opens_with_probe(fd);
}

size_t server_dispatcher_afford_connections(const struct config_settings *settings)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    size_t kept = OTHER_DESCRIPTORS + PROBE_CONNECTIONS + SERVER_MAX_LINGERING +
                  2 * settings->threads * LOOP_DESCRIPTORS;
    size_t affordable =
        size_max(limit.rlim_max - size_min(kept, limit.rlim_max), limit.rlim_max / 4);
    if (affordable < settings->max_connections)
        server_log(CONFIG_LOG_WARN,
                   "The limit of %zu open files allows %zu connections, not the %zu of "
                   "max-connections. ulimit -n raises it.",
                   (size_t)limit.rlim_max, affordable, settings->max_connections);
    return size_min(affordable, settings->max_connections);
}

/* libmicrohttpd would leave a client over its own limit waiting, with no reply. */
static void turn_away(const struct server_dispatcher *dispatcher, int fd)
{
    struct api_problem problem;
    api_fail(&problem, API_TOO_MANY_CONNECTIONS, NULL,
             "All %zu connections that max-connections allows are open. Try again shortly.",
             dispatcher->max_connections);
    base_counter_add(&dispatcher->thread_state->counters.requests[API_NO_ROUTE][problem.status], 1);
    server_response_write_last(fd, &problem, NULL);
    server_linger_keep(dispatcher->context->linger, fd);
    close(fd);
}

bool server_dispatcher_accept(struct server_dispatcher *dispatcher, int listen_fd)
{
    for (int turn = 0; turn < ACCEPTS_PER_TURN; turn++) {
        struct server_address peer = {.bytes = sizeof peer.local};
        int fd = accept4(listen_fd, &peer.any, &peer.bytes, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
            dispatcher->context->refused_ns[SERVER_OF_CONNECTIONS] = clock_now_ns();
            return false;
        }
        if (fd < 0)
            return true;
        if (!has_room(dispatcher, fd))
            turn_away(dispatcher, fd);
        else
            server_loop_adopt(choose_loop(dispatcher, fd, &peer), fd, &peer);
    }
    return true;
}

struct server_dispatcher *server_dispatcher_create(struct server_context *context,
                                                   size_t max_connections, int64_t spin_ns)
{
    const struct server_loop_options small = {context, "http", SMALL_BUFFER_BYTES, spin_ns};
    const struct server_loop_options bulk = {context, "http-bulk", BULK_BUFFER_BYTES, 0};
    size_t threads = context->settings->threads;
    struct api_thread_state *thread_state = api_service_add_thread(context->service);
    struct server_dispatcher *dispatcher =
        thread_state ? calloc(1, sizeof *dispatcher + 2 * threads * sizeof(struct server_loop *))
                     : NULL;
    if (!dispatcher)
        return NULL;
    dispatcher->context = context;
    dispatcher->thread_state = thread_state;
    dispatcher->max_connections = max_connections;
    while (dispatcher->loop_count < 2 * threads) {
        struct server_loop *loop =
            server_loop_create(dispatcher->loop_count < threads ? &small : &bulk);
        if (!loop) {
            server_dispatcher_drain(dispatcher, clock_now_ns());
            server_dispatcher_destroy(dispatcher);
            return NULL;
        }
        dispatcher->loops[dispatcher->loop_count++] = loop;
    }
    return dispatcher;
}

void server_dispatcher_drain(struct server_dispatcher *dispatcher, int64_t grace_ends_ns)
{
    for (size_t index = 0; index < dispatcher->loop_count; index++)
        server_loop_stop(dispatcher->loops[index], grace_ends_ns);
    for (size_t index = 0; index < dispatcher->loop_count; index++)
        server_loop_join(dispatcher->loops[index]);
}

void server_dispatcher_destroy(struct server_dispatcher *dispatcher)
{
    for (size_t index = 0; dispatcher && index < dispatcher->loop_count; index++)
        server_loop_destroy(dispatcher->loops[index]);
    free(dispatcher);
}
