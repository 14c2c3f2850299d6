/* The self-test's kernels. They work on 32-bit words, in multiples of four, and do not wait. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Every word differs from its neighbours, so a misplaced one is as wrong as a damaged one. */
#define GPU_TEST_WORD(index) ((uint32_t)(((index) + 1) * 2654435761U))

cudaError_t gpu_cuda_launch_fill(cudaStream_t stream, uint32_t *d_words, size_t count);

/* Writes the complement, so that each bit is tried both ways. */
cudaError_t gpu_cuda_launch_invert(cudaStream_t stream, uint32_t *d_out, const uint32_t *d_words,
                                   size_t count);

/* Adds to `*d_wrong` the words that are not the complement of their test word. */
cudaError_t gpu_cuda_launch_verify(cudaStream_t stream, const uint32_t *d_words, size_t count,
                                   unsigned long long *d_wrong);

#ifdef __cplusplus
}
#endif
