#include <stdlib.h>
#include <sys/socket.h>

#include "api/router.h"
#include "base/trace.h"
#include "server/http/head_size.h"
#include "server/http/request_state.h"
#include "server/http/response.h"
#include "server/log.h"

/* A refused body this small is read to its end, which keeps the connection open. */
#define SKIPPED_BODY_BYTES (64 * KIB)
#define STREAM_BLOCK_BYTES (4 * KIB)

enum { GPU_JOB_SPIN_FACTOR = 50 }; /* in which a GPU moves some ten gigabytes */

static void destroy(struct server_request *request)
{
    api_exchange_fini(&request->exchange);
    server_head_fini(&request->head);
    server_kept_response_return(request->requests->responses, request->response);
    base_spares_return(request->requests->spares, request, sizeof *request);
}

static void enter(struct server_request *request, enum server_phase phase)
{
    if (request->phase == SERVER_RECEIVING)
        base_trace_end(request->trace_range);
    if (phase == SERVER_RECEIVING)
        request->trace_range = base_trace_begin("receive");
    request->phase = phase;
    request->phase_began_ns = clock_now_ns();
}

static void suspend(struct server_request *request)
{
    if (!request->is_suspended)
        MHD_suspend_connection(request->connection);
    request->is_suspended = true;
}

static void resume(struct server_request *request)
{
    if (request->is_suspended)
        MHD_resume_connection(request->connection);
    request->is_suspended = false;
}

static void hand_over(struct server_request *request)
{
    request->is_pending = true;
    request->requests->pending++;
    request->suspend_at_ns =
        clock_now_ns() +
        request->requests->spin_ns * (request->exchange.is_at_gpu_speed ? GPU_JOB_SPIN_FACTOR : 1);
}

static void wake(struct api_exchange *exchange)
{
    struct server_request *request = CONTAINER_OF(exchange, struct server_request, exchange);
    request->requests->pending -= request->is_pending;
    request->is_pending = false;
    if (request->connection)
        resume(request);
    else
        destroy(request);
}

/* libmicrohttpd calls the handler of an unanswered request again at every run. Suspending and
 * resuming cost four system calls, so a small job is waited out in that way instead. */
static enum MHD_Result keep_waiting(struct server_request *request)
{
    if (clock_now_ns() >= request->suspend_at_ns)
        suspend(request);
    return MHD_YES;
}

static void note_shortage(struct server_context *context, enum api_status status)
{
    if (status == API_OUT_OF_MEMORY)
        context->refused_ns[SERVER_OF_MEMORY] = clock_now_ns();
    else if (status == API_OUT_OF_VECTOR_MEMORY)
        context->refused_ns[SERVER_OF_VECTOR_MEMORY] = clock_now_ns();
    else if (status == API_QUEUE_FULL)
        context->refused_ns[SERVER_OF_QUEUE_PLACES] = clock_now_ns();
}

static void note_answer(const struct server_request *request, unsigned http_status,
                        const struct api_problem *problem)
{
    /* Giving way must not prolong the shortage. */
    if (!request->abandoned_ns)
        note_shortage(request->requests->context, problem->status);
    enum config_log_level level = http_status == 500 || problem->status == API_JOB_TIMEOUT
                                      ? CONFIG_LOG_ERROR
                                      : CONFIG_LOG_DEBUG;
    if (server_log_wants(level))
        server_log(level, "%.20s %.200s %u %.3f ms%s%s", request->exchange.request.method,
                   request->exchange.request.path, http_status,
                   (double)(clock_now_ns() - request->started_ns) / NS_PER_MS,
                   problem->status ? ": " : "", problem->detail);
}

/* For when libmicrohttpd can queue no reply: in mid-body, or while it is suspended. */
static void write_last(struct server_request *request, const struct api_problem *problem)
{
    api_exchange_count(&request->exchange, problem->status);
    note_answer(request, api_status_http(problem->status), problem);
    server_response_write_last(server_request_socket(request), problem,
                               request->head.is_origin_allowed ? request->head.origin : NULL);
}

void server_request_abandon(struct server_request *request, const struct api_problem *problem)
{
    request->abandoned_ns = clock_now_ns();
    request->exchange.demand = BASE_CANCELLED;
    if (problem)
        write_last(request, problem);
    /* With both sides shut, more of a body would reset the connection, and lose the problem. */
    request->has_unread_body = problem && request->phase == SERVER_RECEIVING;
    shutdown(server_request_socket(request), request->has_unread_body ? SHUT_WR : SHUT_RDWR);
    resume(request);
}

static ssize_t read_stream(void *closure, uint64_t position, char *out, size_t capacity)
{
    (void)position;
    struct server_request *request = closure;
    if (request->abandoned_ns)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    const struct api_reply *reply = &request->exchange.reply;
    ssize_t bytes = reply->read_stream(reply->stream, out, capacity);
    if (bytes == 0)
        suspend(request);
    return bytes < 0 ? MHD_CONTENT_READER_END_OF_STREAM : bytes;
}

static bool is_from_stranger(const struct api_exchange *exchange)
{
    enum api_status status = exchange->problem.status;
    return status == API_UNAUTHORIZED || status == API_ORIGIN_NOT_ALLOWED ||
           status == API_HOST_NOT_ALLOWED;
}

/* A daemon that is leaving sends its clients back to their load balancer. While connections are
 * short, only those who may run jobs keep theirs. */
static bool must_close(const struct server_request *request)
{
    const struct api_exchange *exchange = &request->exchange;
    bool is_public = is_from_stranger(exchange) || !exchange->route ||
                     exchange->route->audience != API_TOKEN_HOLDERS;
    return atomic_load(&exchange->service->leaving) || atomic_load(&exchange->service->stopping) ||
           (is_public && server_is_short(request->requests->context, SERVER_OF_CONNECTIONS,
                                         request->phase_began_ns));
}

static bool refuse_if_no_reply_fits(struct server_request *request, bool has_trailers)
{
    struct api_problem *problem = &request->exchange.problem;
    if (!server_head_size_check(request->connection, &request->head, has_trailers,
                                request->requests->buffer_bytes, problem))
        return false;
    request->has_unread_body = true;
    write_last(request, problem);
    return true;
}

static enum MHD_Result queue_reply(struct server_request *request)
{
    const struct api_reply *reply = &request->exchange.reply;
    bool then_close = must_close(request);
    request->active.is_stream = reply->read_stream != NULL;
    struct MHD_Response *response =
        then_close || request->head.origin
            ? NULL
            : server_kept_response_fill(request->requests->responses, reply, &request->response);
    if (response)
        return MHD_queue_response(request->connection, reply->status, response);
    response = request->active.is_stream
                   ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES,
                                                       read_stream, request, NULL)
                   : server_response_create(reply);
    return server_response_queue(request->connection, response, reply, &request->head, then_close);
}

static enum MHD_Result answer(struct server_request *request)
{
    struct api_exchange *exchange = &request->exchange;
    if (request->phase == SERVER_RECEIVING) {
        if (exchange->request.chunked && refuse_if_no_reply_fits(request, true))
            return MHD_NO;
        enter(request, SERVER_WORKING);
    }
    if (!api_exchange_answer(exchange)) {
        hand_over(request);
        return MHD_YES;
    }
    enter(request, SERVER_REPLYING);
    note_answer(request, exchange->reply.status, &exchange->problem);
    if (exchange->is_at_gpu_speed)
        request->requests->awake_until_ns =
            request->phase_began_ns + request->requests->spin_ns * GPU_LARGE_SPIN_FACTOR;
    return queue_reply(request);
}

static bool must_refuse_at_once(const struct server_request *request)
{
    const struct api_exchange *exchange = &request->exchange;
    return exchange->request.expects_continue || request->head.is_framing_unclear ||
           exchange->request.chunked || exchange->request.content_length > SKIPPED_BODY_BYTES ||
           exchange->problem.status == API_BODY_TOO_LARGE ||
           (is_from_stranger(exchange) && exchange->request.content_length > 0);
}

static enum MHD_Result begin(struct server_request *request, const char *version)
{
    struct api_exchange *exchange = &request->exchange;
    request->requests->open++;
    enter(request, SERVER_RECEIVING);
    request->started_ns = request->phase_began_ns;
    server_connections_set_active(request->connection, &request->active);
    enum api_status status =
        server_head_read(request->connection, version, request->requests->context->settings,
                         &request->head, &exchange->request, &exchange->problem);
    if (refuse_if_no_reply_fits(request, false))
        return MHD_NO;
    if (!status)
        api_router_begin(exchange);
    /* libmicrohttpd closes a connection that is answered before its body. */
    request->has_unread_body = exchange->problem.status && must_refuse_at_once(request);
    return request->has_unread_body ? answer(request) : MHD_YES;
}

static enum MHD_Result receive(struct server_request *request, const char *upload, size_t *bytes)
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
    if (!exchange->problem.status || is_nearly_read)
        return MHD_YES;
    request->has_unread_body = true;
    write_last(request, &exchange->problem);
    return MHD_NO;
}

void *server_request_create(void *closure, const char *target, struct MHD_Connection *connection)
{
    struct server_requests *requests = closure;
    struct server_request *request = base_spares_take(requests->spares, sizeof *request);
    if (!request)
        return NULL;
    request->exchange.service = requests->context->service;
    request->exchange.thread_state = requests->thread_state;
    request->exchange.mailbox = requests->mailbox;
    request->exchange.wake = wake;
    request->requests = requests;
    request->connection = connection;
    request->active.inspect = server_request_inspect;
    request->head.has_nul = target && server_head_target_has_nul(target);
    if (target)
        server_head_size_cut_query((char *)target, requests->buffer_bytes);
    return request;
}

enum MHD_Result server_request_handle(void *closure, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *version,
                                      const char *upload, size_t *upload_bytes, void **slot)
{
    (void)closure;
    (void)connection;
    struct server_request *request = *slot;
    if (!request || request->abandoned_ns)
        return MHD_NO;
    if (request->phase == SERVER_IN_HEAD) {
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
    struct server_request *request = *slot;
    if (!request)
        return;
    if (request->has_unread_body)
        server_linger_keep(requests->context->linger, server_request_socket(request));
    if (request->has_short_silence)
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                  server_silence_seconds(requests->context));
    if (request->phase == SERVER_RECEIVING)
        base_trace_end(request->trace_range);
    if (request->phase != SERVER_IN_HEAD) {
        server_connections_set_active(connection, NULL);
        requests->open--;
    }
    *slot = NULL;
    request->connection = NULL;
    if (request->is_pending)
        request->exchange.demand = BASE_CANCELLED;
    else
        destroy(request);
}
