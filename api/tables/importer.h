/* Has the importer turn one file in memory into another, within max-memory. */
#pragma once

#include <jansson.h>

#include "api/exchange.h"
#include "api/tables/memory_file.h"

struct api_importer_call {
    const char *command;
    json_t *request; /* it gains memory_bytes */
    const struct api_memory_file *input;
    const struct api_memory_file *columns; /* to write a file from, or NULL */
    const char *advice;                    /* on how to need less memory */

    /* The caller frees these, even after a failure. */
    struct api_memory_file *output;
    json_t *reply;
};

/* Any thread. */
bool api_importer_is_there(const struct api_service *service);
MUST_CHECK enum api_status api_importer_check(struct api_exchange *exchange);

/* On a thread of the importers. */
MUST_CHECK enum api_status api_importer_run(struct api_exchange *exchange,
                                            struct api_importer_call *call);
