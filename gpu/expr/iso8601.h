/* Reads a moment as ISO 8601 writes it. */
#pragma once

#include "gpu/labels.h"

/* Gives seconds since 1970. With no zone it is in UTC, and a year or a month alone is its start. */
bool gpu_iso8601_read(struct gpu_label text, double *seconds);
