/* Takes the data folder into use, and out of it. The main thread. */
#pragma once

#include "api/service.h"

struct api_data_options {
    const char *path;   /* it outlives the service */
    size_t limit_bytes; /* 0 for none */
    size_t cores;
};

/* Before the first request. Sets the service's `data`, which needs closing even after a failure.
 * A folder that is locked or too new is left untouched. */
MUST_CHECK bool api_data_open(struct api_service *service, struct api_data_options options,
                              struct gpu_error *error);

/* After the last request. Empties the catalogs. Accepts NULL. */
void api_data_close(struct api_data *data);
