/* libmicrohttpd's callbacks for one request, which drive an api_exchange. */
#pragma once

#include <microhttpd.h>

#include "base/spares.h"
#include "server/http/context.h"
#include "server/http/kept_response.h"

/* The requests of one loop. Its thread alone. */
struct server_requests {
    struct server_context *context;
    struct api_thread_state *thread_state;
    struct base_mailbox *mailbox;
    size_t buffer_bytes; /* of each connection */
    int64_t spin_ns;     /* how long a pending request is polled before it is suspended */
    int64_t awake_until_ns;
    struct base_spares *spares;
    struct server_kept_responses *responses;
    size_t open;    /* those that have their connection */
    size_t pending; /* those that another thread owns */
};

/* For MHD_OPTION_URI_LOG_CALLBACK, which is where a request begins. */
void *server_request_create(void *closure, const char *target, struct MHD_Connection *connection);

/* The access handler. Its closure, like that of its neighbours, is a struct server_requests. */
enum MHD_Result server_request_handle(void *closure, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *version,
                                      const char *upload, size_t *upload_bytes, void **slot);

void server_request_complete(void *closure, struct MHD_Connection *connection, void **slot,
                             enum MHD_RequestTerminationCode code);
