/* The daemon, from start-up to shutdown. */
#pragma once

#include "config/settings.h"

/* On the main thread, before any other exists. Returns the exit status. */
int server_serve(const struct config_settings *settings);
