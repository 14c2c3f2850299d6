/* Starts the importer and waits for its reply. importer/README.md gives the protocol. */
#pragma once

#include <jansson.h>

#include "api/exchange.h"

enum { API_IMPORTER_FILES = 3 };

/* `fds` become its descriptors 0, 3 and 4, and the last may be -1. The process is gone when this
 * returns, and is killed if the exchange is cancelled. The caller frees the reply. */
MUST_CHECK enum api_status api_importer_process_run(struct api_exchange *exchange,
                                                    const char *command, const json_t *request,
                                                    const int fds[API_IMPORTER_FILES],
                                                    json_t **reply);
