/* The commands that need no daemon. Each runs before any other thread exists, and returns the exit
 * status. */
#pragma once

#include "config/command_line.h"

int server_print_devices(const struct config_invocation *invocation);
int server_run_doctor(const struct config_invocation *invocation);
