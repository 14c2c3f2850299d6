/* The C face of the kernel that evaluates passes. */
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "gpu/backend.h"

enum {
    GPU_BLOCK_THREADS = 128,
    GPU_TILE_BYTES =
        GPU_BLOCK_THREADS * GPU_SLOT_BYTES, /* of a vector: what a block takes at once */
    GPU_TABLE_WORDS = 500,                  /* which fit in a kernel's parameters */
};

union gpu_word {
    union gpu_number constant;
    struct gpu_step step;
    void *d_address;
};

/* A piece, as a row of blocks sees it. Block n takes tiles n, n + blocks and so on. */
struct gpu_row {
    uint64_t first;
    uint64_t length;
    struct gpu_partial *d_partials; /* for each block, one for each reduction */
    uint32_t blocks;
    uint16_t addresses_at; /* counted in words after the last row, as are the next two */
    uint16_t constants_at;
    uint16_t steps_at;
    uint16_t step_count;
    uint16_t slot_count;
    uint16_t reduction_count;
};

enum { GPU_ROW_WORDS = sizeof(struct gpu_row) / sizeof(union gpu_word) };

/* All that one kernel does. It travels as parameters, so that no block reads it from the host. */
struct gpu_table {
    enum gpu_dtype dtype;
    size_t columns;      /* the most blocks in a row */
    size_t thread_bytes; /* the most shared memory that a row needs */
    size_t row_count;
    size_t word_count;
    struct gpu_row rows[GPU_TABLE_WORDS / GPU_ROW_WORDS];
    union gpu_word words[GPU_TABLE_WORDS];
};

/* It does not wait. */
cudaError_t gpu_cuda_launch_table(cudaStream_t stream, const struct gpu_table *table);

/* The compute capabilities that have kernels, such as 750 for 7.5. They rise, up to a 0. */
const int *gpu_cuda_architectures(void);

#ifdef __cplusplus
}
#endif
