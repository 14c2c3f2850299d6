#include "server/http/request.h"

#include <stdlib.h>

#include "api/exchange.h"
#include "gpu/base/trace.h"
#include "server/http/response.h"
#include "server/log.h"

/* A refused body this small is read to its end, which keeps the connection open. */
#define SKIPPED_BODY_BYTES (64 * KIB)
#define STREAM_BLOCK_BYTES (4 * KIB)

struct request {
    struct api_exchange exchange;
    struct server_requests *requests;
    struct MHD_Connection *connection; /* NULL if it closed while the request was pending */
    struct server_head head;
    int64_t started_ns;
    int64_t refused_ns; /* when a problem was found in mid-body, or 0 */
    int64_t suspend_at_ns;
    uint64_t trace_range;
    bool is_receiving;
    bool is_pending;
    bool is_suspended;
    bool has_unread_body;
};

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
    const struct api_reply *reply = &request->exchange.reply;
    ssize_t bytes = reply->read_stream(reply->stream, out, capacity);
    if (bytes == 0)
        suspend(request);
    return bytes < 0 ? MHD_CONTENT_READER_END_OF_STREAM : bytes;
}

static enum MHD_Result answer(struct request *request)
{
    stop_receiving(request);
    if (!api_exchange_answer(&request->exchange)) {
        request->is_pending = true;
        request->requests->pending++;
        request->suspend_at_ns = clock_now_ns() + request->requests->spin_ns;
        return MHD_YES;
    }
    log_reply(request);
    const struct api_reply *reply = &request->exchange.reply;
    struct MHD_Response *response =
        reply->read_stream ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                               read_stream, request, NULL)
                           : server_response_create(reply);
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

/* No reply can be queued in mid-body, so a refused one is read on, but not for ever. */
static enum MHD_Result receive(struct request *request, const char *upload, size_t bytes)
{
    api_exchange_receive(&request->exchange, upload, bytes);
    if (!request->exchange.problem.status)
        return MHD_YES;
    if (!request->refused_ns)
        request->refused_ns = clock_now_ns();
    return clock_now_ns() - request->refused_ns < SERVER_LINGER_NS ? MHD_YES : MHD_NO;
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
    size_t bytes = *upload_bytes;
    *upload_bytes = 0;
    return bytes > 0 ? receive(request, upload, bytes) : answer(request);
}

void server_request_complete(void *closure, struct MHD_Connection *connection, void **slot,
                             enum MHD_RequestTerminationCode code)
{
    (void)code;
    struct server_requests *requests = closure;
    struct request *request = *slot;
    if (!request)
        return;
    if (request->has_unread_body) {
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        server_linger_keep(requests->context->linger, fd);
    }
    stop_receiving(request);
    *slot = NULL;
    request->connection = NULL;
    if (!request->is_pending)
        destroy(request);
}
