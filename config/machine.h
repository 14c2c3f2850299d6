/* What this process may use of the machine, within any cgroup's limits. `root` is put before every
 * path that is read: "" outside tests. */
#pragma once

#include <stddef.h>

size_t config_machine_cores(const char *root);
size_t config_machine_memory_bytes(const char *root);
