/* libmicrohttpd's callbacks for one request, which drive an api_exchange. */
#pragma once

#include <microhttpd.h>

#include "api/service.h"
#include "config/settings.h"
#include "server/socket/linger.h"

/* What every loop's requests share. */
struct server_context {
    const struct config_settings *settings;
    struct api_service *service;
    struct server_linger *linger;
};

/* The requests of one loop. Its thread alone. */
struct server_requests {
    const struct server_context *context;
    struct api_desk *desk;
    struct gpu_mailbox *mailbox;
    int64_t spin_ns; /* how long a pending request is polled before it is suspended */
    int64_t awake_until_ns;
    size_t open;
    size_t pending; /* those that another thread owns */
};

/* The access handler. Its closure, like that of the next, is a struct server_requests. */
enum MHD_Result server_request_handle(void *closure, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *version,
                                      const char *upload, size_t *upload_bytes, void **slot);

void server_request_complete(void *closure, struct MHD_Connection *connection, void **slot,
                             enum MHD_RequestTerminationCode code);
