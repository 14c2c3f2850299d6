/* Receives a request's body into pooled memory. A zeroed body discards what it is given. */
#pragma once

#include "api/http/request.h"
#include "api/memory.h"

struct api_body {
    const struct api_memory *memory;
    struct gpu_buffer buffer;
    size_t bytes; /* received so far */
    size_t announced_bytes;
};

/* Fails if the length that the request announces is not free. But for a short body, memory is
 * reserved only as bytes arrive, so announcing costs others nothing. */
MUST_CHECK enum api_status api_body_init(struct api_body *body, const struct api_memory *memory,
                                         const struct api_request *request,
                                         struct api_problem *problem);

MUST_CHECK enum api_status api_body_append(struct api_body *body, const char *data, size_t bytes,
                                           struct api_problem *problem);

/* Frees the memory. It may be called again. */
void api_body_fini(struct api_body *body);
