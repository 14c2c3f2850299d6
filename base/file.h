/* Reads and writes that do not stop short. Each returns 0 or an errno. Any thread. */
#pragma once

#include "base/common.h"

/* ENODATA if the file ends first. */
MUST_CHECK int base_file_read(int fd, size_t offset, void *out, size_t bytes);
MUST_CHECK int base_file_write(int fd, size_t offset, const void *data, size_t bytes);
