/* The memory that requests draw on, and its limits. Any thread. */
#pragma once

#include "api/http/problem.h"
#include "gpu/memory/pool.h"

struct api_memory {
    struct gpu_pool *pool;
    size_t max_body_bytes;
    size_t max_memory_bytes;
};

/* Fails for a job that would not fit even if it were the only one. */
MUST_CHECK enum api_status api_memory_check_fits(const struct api_memory *memory, size_t bytes,
                                                 struct api_problem *problem);

/* `held_bytes` is what the job holds already. It tells a job that must wait from one that could
 * never fit. */
MUST_CHECK enum api_status api_memory_take(const struct api_memory *memory, size_t bytes,
                                           size_t held_bytes, struct gpu_buffer *buffer,
                                           struct api_problem *problem);
