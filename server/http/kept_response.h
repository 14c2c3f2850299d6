/* Building a response's headers costs libmicrohttpd a third of a small request's instructions. So a
 * loop keeps the responses of finished requests, for replies of the same size and headers. Its
 * thread alone. */
#pragma once

#include <microhttpd.h>

#include "api/http/reply.h"

struct server_kept_response;

/* It starts zeroed. */
struct server_kept_responses {
    size_t count;
    struct server_kept_response *idle[64];
};

/* Returns a response with a copy of the reply, but no CORS headers, which `*owner` owns. It
 * returns NULL for a body that is large or not in the reply's parts, and when out of memory. */
struct MHD_Response *server_kept_response_fill(struct server_kept_responses *responses,
                                               const struct api_reply *reply,
                                               struct server_kept_response **owner);

/* Once libmicrohttpd has sent it or given up. `kept` may be NULL. */
void server_kept_response_return(struct server_kept_responses *responses,
                                 struct server_kept_response *kept);
void server_kept_responses_fini(struct server_kept_responses *responses);
