/* Keeps out web pages and callers that the user did not invite. Any thread. */
#pragma once

#include "config/settings.h"

/* `host` is the request's Host header, or NULL. */
bool server_access_allows_origin(const struct config_settings *settings, const char *origin,
                                 const char *host);

/* A hostile site can point its own name at this machine, and so pass for the same origin. Only
 * names that no outsider can register are taken. */
bool server_access_allows_host(const struct config_settings *settings, const char *host);

/* Whether an Authorization header holds the token. The time taken tells nothing of the token. */
bool server_access_allows_credentials(const struct config_settings *settings,
                                      const char *authorization);
