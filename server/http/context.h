/* What every loop shares. */
#pragma once

#include "api/service.h"
#include "config/settings.h"
#include "server/socket/linger.h"

struct server_context {
    const struct config_settings *settings;
    struct api_service *service;
    struct server_linger *linger;

    /* When someone was last refused for lack of these, or 0. Any thread. */
    _Atomic int64_t lacked_memory_ns;
    _Atomic int64_t lacked_connections_ns;
};

/* For libmicrohttpd's own timeout, which ends a reply that is not read. It is a little longer than
 * ours, so that a request that stalls gets a reply. */
static inline unsigned server_silence_seconds(const struct server_context *context)
{
    return (unsigned)(context->settings->timeout_ms / 1000 + 2);
}
