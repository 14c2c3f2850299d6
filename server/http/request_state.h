/* One request, for the two files that drive it: request.c as it goes, and deadlines.c when it does
 * not. Its loop's thread alone. */
#pragma once

#include "api/exchange.h"
#include "server/http/connections.h"
#include "server/http/head.h"
#include "server/http/request.h"

enum server_phase { SERVER_IN_HEAD, SERVER_RECEIVING, SERVER_WORKING, SERVER_REPLYING };

/* When a sweep last saw the body grow by some amount, and how much had come by then. */
struct server_progress {
    int64_t time_ns;
    size_t bytes;
};

struct server_request {
    struct api_exchange exchange;
    struct server_requests *requests;
    struct MHD_Connection *connection; /* NULL if it closed while the request was pending */
    struct server_active_request active;
    struct server_head head;
    struct server_kept_response *response; /* or NULL */
    enum server_phase phase;
    int64_t started_ns;
    int64_t phase_began_ns;
    size_t received_bytes;
    struct server_progress any_progress;
    struct server_progress fair_progress;
    int64_t abandoned_ns; /* since when it is to close, with nothing more sent; or 0 */
    int64_t suspend_at_ns;
    uint64_t trace_range;
    bool is_pending;
    bool is_suspended;
    bool has_unread_body;
    bool has_short_silence;
};

static inline int server_request_socket(const struct server_request *request)
{
    return server_connection_socket(request->connection);
}

/* Has libmicrohttpd close the connection, after `problem` if that is not NULL. */
void server_request_abandon(struct server_request *request, const struct api_problem *problem);

/* The `inspect` of its `active` member. */
void server_request_inspect(struct server_active_request *active,
                            const struct server_inspection *inspection);
