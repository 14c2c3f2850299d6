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

/* The requests of one loop. Its thread alone, but for the mailbox. */
struct server_requests {
    const struct server_context *context;
    struct gpu_mailbox *mailbox; /* gets a letter when a suspended request can go on */
    size_t open;
    size_t suspended;
};

/* A letter to a loop, which runs it on its own thread. */
struct server_errand {
    struct gpu_letter letter;
    void (*run)(struct server_errand *errand);
};

/* The access handler. Its closure, like that of the next, is a struct server_requests. */
enum MHD_Result server_request_handle(void *closure, struct MHD_Connection *connection,
                                      const char *path, const char *method, const char *version,
                                      const char *upload, size_t *upload_bytes, void **slot);

void server_request_complete(void *closure, struct MHD_Connection *connection, void **slot,
                             enum MHD_RequestTerminationCode code);
