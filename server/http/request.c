#include "server/http/request.h"

#include <stdlib.h>

#include "api/exchange.h"
#include "gpu/base/trace.h"
#include "server/http/connections.h"
#include "server/http/response.h"
#include "server/log.h"

/* A refused body this small is read to its end, which keeps the connection open. */
#define SKIPPED_BODY_BYTES (64 * KIB)
#define STREAM_BLOCK_BYTES (4 * KIB)

enum { GPU_JOB_SPIN_FACTOR = 30 }; /* in which a GPU moves some ten gigabytes */

struct request {
    struct api_exchange exchange;
    struct server_requests *requests;
    struct MHD_Connection *connection; /* NULL if it closed while the request was pending */
    struct server_head head;
    int64_t started_ns;
    size_t received_bytes;
    struct server_stream stream;
    int64_t suspend_at_ns;
    uint64_t trace_range;
    bool is_receiving;
    bool is_pending;
    bool is_suspended;
    bool has_unread_body;
    bool is_abandoned;
};

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void destroy(struct request *request)
{
    request->requests->open--;
    api_exchange_fini(&request->exchange);
    free(request);
}

static void wake(struct api_exchange *exchange)
{
    struct request *request = CONTAINER_OF(exchange, struct request, exchange);
    bool was_suspended = request->is_suspended;
    request->requests->pending -= request->is_pending;
    request->is_pending = request->is_suspended = false;
    if (!request->connection)
        destroy(request);
    else if (was_suspended)
        MHD_resume_connection(request->connection);
}

static void suspend(struct request *request)
{
    if (!request->is_suspended)
        MHD_suspend_connection(request->connection);
    request->is_suspended = true;
}

/* libmicrohttpd calls the handler of an unanswered request again at every run. Suspending and
 * resuming cost four system calls, so a small job is waited out in that way instead. */
static enum MHD_Result keep_waiting(struct request *request)
{
    if (clock_now_ns() >= request->suspend_at_ns)
        suspend(request);
    return MHD_YES;
}

static void log_reply(const struct request *request)
{
    const struct api_exchange *exchange = &request->exchange;
    enum config_log_level level = exchange->reply.status == MHD_HTTP_INTERNAL_SERVER_ERROR
                                      ? CONFIG_LOG_ERROR
                                      : CONFIG_LOG_DEBUG;
    if (server_log_wants(level))
        server_log(level, "%.20s %.200s %u %.3f ms%s%s", exchange->request.method,
                   exchange->request.path, exchange->reply.status,
                   (double)(clock_now_ns() - request->started_ns) / 1e6,
                   exchange->problem.status ? ": " : "", exchange->problem.detail);
}

static void stop_receiving(struct request *request)
{
    if (request->is_receiving)
        gpu_trace_end(request->trace_range);
    request->is_receiving = false;
}

static ssize_t read_stream(void *closure, uint64_t position, char *out, size_t capacity)
{
    (void)position;
    struct request *request = closure;
    if (request->is_abandoned)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    const struct api_reply *reply = &request->exchange.reply;
    ssize_t bytes = reply->read_stream(reply->stream, out, capacity);
    if (bytes == 0)
        suspend(request);
    return bytes < 0 ? MHD_CONTENT_READER_END_OF_STREAM : bytes;
}

static void abandon(struct server_stream *stream)
{
    struct request *request = CONTAINER_OF(stream, struct request, stream);
    request->is_abandoned = true;
    wake(&request->exchange);
}

static struct MHD_Response *create_stream(struct request *request)
{
    request->stream.abandon = abandon;
    server_connections_set_stream(request->connection, &request->stream);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                             request, NULL);
}

static void hand_over(struct request *request)
{
    request->is_pending = true;
    request->requests->pending++;
    request->suspend_at_ns =
        clock_now_ns() +
        request->requests->spin_ns * (request->exchange.is_at_gpu_speed ? GPU_JOB_SPIN_FACTOR : 1);
}

static enum MHD_Result answer(struct request *request)
{
    stop_receiving(request);
    if (!api_exchange_answer(&request->exchange)) {
        hand_over(request);
        return MHD_YES;
    }
    log_reply(request);
    if (request->exchange.is_at_gpu_speed)
        request->requests->awake_until_ns =
            clock_now_ns() + request->requests->spin_ns * GPU_LARGE_SPIN_FACTOR;
    const struct api_reply *reply = &request->exchange.reply;
    struct MHD_Response *response =
        reply->read_stream ? create_stream(request) : server_response_create(reply);
    return server_response_queue(request->connection, response, reply, &request->head,
                                 atomic_load(&request->exchange.service->stopping));
}

static bool must_refuse_at_once(const struct request *request)
{
    const struct api_exchange *exchange = &request->exchange;
    return request->head.expects_continue || request->head.is_framing_unclear ||
           exchange->request.chunked || exchange->request.content_length > SKIPPED_BODY_BYTES ||
           exchange->problem.status == API_BODY_TOO_LARGE;
}

static enum MHD_Result begin(struct request *request, const char *version)
{
    const struct server_context *context = request->requests->context;
    struct api_exchange *exchange = &request->exchange;
    exchange->service = context->service;
    exchange->desk = request->requests->desk;
    exchange->mailbox = request->requests->mailbox;
    exchange->wake = wake;
    request->requests->open++;
    request->started_ns = clock_now_ns();
    request->trace_range = gpu_trace_begin("receive");
    request->is_receiving = true;

    if (!server_head_read(request->connection, version, context->settings, &request->head,
                          &exchange->request, &exchange->problem))
        api_exchange_begin(exchange);
    /* libmicrohttpd closes a connection that is answered before its body. */
    request->has_unread_body = exchange->problem.status && must_refuse_at_once(request);
    return request->has_unread_body ? answer(request) : MHD_YES;
}

/* libmicrohttpd can queue no reply in mid-body, and the rest of it may take minutes. */
static enum MHD_Result refuse_in_mid_body(struct request *request)
{
    stop_receiving(request);
    request->has_unread_body = api_exchange_answer(&request->exchange);
    log_reply(request);
    server_response_write_last(socket_of(request->connection), &request->exchange.reply,
                               request->head.is_origin_allowed ? request->head.origin : NULL);
    return MHD_NO;
}

static enum MHD_Result receive(struct request *request, const char *upload, size_t *bytes)
{
    struct api_exchange *exchange = &request->exchange;
    size_t offered_bytes = *bytes;
    bool is_ours = api_exchange_receive(exchange, upload, bytes);
    request->received_bytes += offered_bytes - *bytes;
    if (!is_ours) {
        /* At once, since in mid-body only a resume has the handler called again. */
        hand_over(request);
        suspend(request);
        return MHD_YES;
    }
    bool is_nearly_read =
        !exchange->request.chunked &&
        exchange->request.content_length - request->received_bytes <= SKIPPED_BODY_BYTES;
    return !exchange->problem.status || is_nearly_read ? MHD_YES : refuse_in_mid_body(request);
}

enum MHD_Result server_request_handle(void *closure, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *version,
                                      const char *upload, size_t *upload_bytes, void **slot)
{
    struct request *request = *slot;
    if (!request) {
        request = *slot = calloc(1, sizeof *request);
        if (!request)
            return MHD_NO;
        request->requests = closure;
        request->connection = connection;
        request->exchange.request.method = method;
        request->exchange.request.path = server_head_path(path);
        return begin(request, version);
    }
    if (request->is_pending)
        return keep_waiting(request);
    return *upload_bytes > 0 ? receive(request, upload, upload_bytes) : answer(request);
}

void server_request_complete(void *closure, struct MHD_Connection *connection, void **slot,
                             enum MHD_RequestTerminationCode code)
{
    (void)code;
    struct server_requests *requests = closure;
    struct request *request = *slot;
    if (!request)
        return;
    if (request->has_unread_body)
        server_linger_keep(requests->context->linger, socket_of(connection));
    if (request->stream.abandon)
        server_connections_set_stream(connection, NULL);
    stop_receiving(request);
    *slot = NULL;
    request->connection = NULL;
    if (!request->is_pending)
        destroy(request);
}
