/* Shares a block's shared memory out among a pass's tallies. Any thread. */
#pragma once

#include "gpu/cuda/kernels.h"

/* The shared memory that the blocks on one of an H100's multiprocessors can have together. */
enum { GPU_MULTIPROCESSOR_BYTES = 222 * KIB };

/* Returns the bytes that a block needs in all. The layouts lie in their order. */
size_t gpu_cuda_lay_out_tallies(const struct gpu_pass *pass, struct gpu_tally_layout *layouts);
