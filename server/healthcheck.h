/* The healthcheck command, for images that have no curl. */
#pragma once

#include "config/settings.h"

/* Asks /healthz of the daemon that listens there, prints the answer, and returns the exit status.
 */
int server_check_health(const struct config_address *listen);
