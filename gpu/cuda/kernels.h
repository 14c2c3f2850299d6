/* The C face of the kernels that run passes. */
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "gpu/backend.h"

enum {
    GPU_BLOCK_THREADS = 128,
    /* That leaves a thread 80 registers. With 64 it spills, and a sum takes a fifth longer. */
    GPU_BLOCKS_PER_MULTIPROCESSOR = 6,
    /* For steps on rows, where 96 registers make a dashboard's sweep a tenth faster. */
    GPU_ROW_BLOCKS_PER_MULTIPROCESSOR = 5,
    GPU_TILE_BYTES = GPU_BLOCK_THREADS * GPU_SLOT_BYTES, /* of values: what a block takes at once */
    GPU_BATCH_WORDS = 500,                               /* which fit in a kernel's parameters */
    /* A row of more blocks has its batch to itself, and its partials are merged on the device. That
     * takes memory of which a device has one, so such rows must all go to one stream. */
    GPU_FEW_BLOCKS = 48,
    GPU_MAX_REDUCING_BLOCKS = 2048,
};

/* Where a block keeps its own copy of a tally, in shared memory that starts at zero.
 *
 * It has every cell, 2^shift times over so that fewer threads meet at one. Counts have 32 bits
 * there, no copies, and a last cell for the rows that are left out. Or else it is a cache of
 * 2^shift cells followed by their 32-bit tags, which the commonest cells claim. */
struct gpu_tally_layout {
    uint32_t cell_count;
    uint16_t offset_bytes;
    uint8_t place;
    uint8_t shift; /* with GPU_TALLY_CACHED added for a cache */
};

enum { GPU_TALLY_CACHED = 0x80 };

union gpu_word {
    struct gpu_tally_layout tally;
    union gpu_number constant;
    struct gpu_step step;
    void *d_address;
};

/* A row's report starts with a byte for each check, which is set if that fails. A partial for each
 * reduction follows, from each block that reports. */
union gpu_report {
    uint8_t failed_checks[GPU_MAX_CHECK_STEPS];
    struct gpu_partial partial;
};

/* A piece, as a row of blocks sees it. Block n takes tiles n, n + blocks and so on. */
struct gpu_row {
    uint64_t first;
    uint64_t length;
    union gpu_report *d_report;
    uint32_t blocks;
    uint16_t addresses_at; /* counted in words after the last row, as are the next two */
    uint16_t constants_at;
    uint16_t steps_at;
    uint16_t step_count;
    uint8_t slot_count;
    uint8_t reduction_count;
    uint8_t tally_count; /* their layouts come before the steps, the last one first */
    uint8_t filter_count;
};

enum { GPU_ROW_WORDS = sizeof(struct gpu_row) / sizeof(union gpu_word) };

static inline size_t gpu_count_reporting_blocks(size_t blocks)
{
    return blocks > GPU_FEW_BLOCKS ? 1 : blocks;
}

/* All that one kernel does. It travels as parameters, so that no block reads it from the host. */
struct gpu_batch {
    bool is_wide;
    bool has_row_steps;  /* and so only one row */
    size_t columns;      /* the most blocks in a row */
    size_t thread_bytes; /* the most shared memory that a row needs */
    size_t row_count;
    size_t word_count;
    struct gpu_row rows[GPU_BATCH_WORDS / GPU_ROW_WORDS];
    union gpu_word words[GPU_BATCH_WORDS];
};

/* It does not wait. */
cudaError_t gpu_cuda_launch_batch(cudaStream_t stream, const struct gpu_batch *batch);
/* Its part for a batch with steps for rows. */
cudaError_t gpu_cuda_launch_rows(cudaStream_t stream, const struct gpu_batch *batch);

/* The compute capabilities that have kernels, such as 750 for 7.5. They rise, up to a 0. */
const int *gpu_cuda_architectures(void);

#ifdef __cplusplus
}
#endif
