/* Ends a request that has taken too long, or that holds up others or a stop. */
#include "api/resources/health.h"
#include "server/http/request_state.h"

/* A worker that is not stuck ends a late job itself, and the connection then stays open. */
#define WORKER_FIRST_NS (200 * NS_PER_MS)

static bool is_late(const struct server_request *request,
                    const struct server_inspection *inspection, int64_t allowed_ns,
                    size_t moved_bytes)
{
    return inspection->now_ns - request->phase_began_ns >
           allowed_ns + (int64_t)(moved_bytes / KIB) * (NS_PER_SECOND / 1024);
}

static void inspect_receiving(struct server_request *request,
                              const struct server_inspection *inspection)
{
    if (request->received_bytes > request->inspected_bytes || !request->progressed_ns) {
        request->inspected_bytes = request->received_bytes;
        request->progressed_ns = inspection->now_ns;
    }
    /* While the device has a piece of the upload, the wait is not the client's doing. */
    int64_t patience_ns =
        request->is_pending ? inspection->timeout_ns + WORKER_FIRST_NS : inspection->patience_ns;
    if (inspection->now_ns - request->progressed_ns <= patience_ns &&
        !is_late(request, inspection, patience_ns, request->received_bytes))
        return;
    struct api_problem problem;
    if (request->is_pending)
        api_fail(&problem, API_JOB_TIMEOUT, NULL, GPU_TIMEOUT_ADVICE);
    else
        api_fail(&problem, API_REQUEST_TIMEOUT, NULL,
                 "The body came too slowly: it may pause for %g s, and take that and a second per "
                 "MiB in all.%s",
                 (double)patience_ns / NS_PER_SECOND,
                 patience_ns < inspection->timeout_ns
                     ? " That is less than usual, since others are waiting."
                     : "");
    server_request_abandon(request, &problem);
}

static void inspect_replying(struct server_request *request,
                             const struct server_inspection *inspection)
{
    const struct api_reply *reply = &request->exchange.reply;
    if (reply->read_stream) {
        if (inspection->has_client_left ||
            (inspection->is_stopping &&
             server_socket_has_unsent_bytes(server_request_socket(request))))
            server_request_abandon(request, NULL);
        return;
    }
    /* Only libmicrohttpd knows when the client last took a byte. */
    if (inspection->patience_ns < inspection->timeout_ns && !request->has_short_silence) {
        request->has_short_silence = true;
        MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                  (unsigned)(inspection->patience_ns / NS_PER_SECOND));
    }
    if (is_late(request, inspection, inspection->patience_ns, api_reply_bytes(reply)))
        server_request_abandon(request, NULL);
}

void server_request_inspect(struct server_tenant *tenant,
                            const struct server_inspection *inspection)
{
    struct server_request *request = CONTAINER_OF(tenant, struct server_request, tenant);
    struct api_problem problem;
    if (request->is_abandoned)
        return;
    if (request->phase == SERVER_REPLYING) {
        inspect_replying(request, inspection);
    } else if (inspection->is_last) {
        api_health_fail_stopping(request->exchange.service, &problem);
        server_request_abandon(request, &problem);
    } else if (request->phase == SERVER_RECEIVING) {
        inspect_receiving(request, inspection);
    } else if (request->is_pending &&
               is_late(request, inspection, inspection->timeout_ns + WORKER_FIRST_NS, 0)) {
        api_fail(&problem, API_JOB_TIMEOUT, NULL, GPU_TIMEOUT_ADVICE);
        server_request_abandon(request, &problem);
    }
}
