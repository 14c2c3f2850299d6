/* The C face of the kernels that run routines. A lane's thread calls these, and none of them waits.
 * Both lanes of a device may do so at once, so all of a routine's state is in its scratch memory.
 */
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "gpu/steps/routine.h"

struct gpu_cuda_queue {
    cudaStream_t stream;
    int multiprocessor_count;
};

struct gpu_cuda_routine {
    cudaError_t (*measure)(const struct gpu_routine *routine, struct gpu_cuda_queue queue,
                           struct gpu_needs *needs);
    cudaError_t (*launch)(const struct gpu_routine *routine, size_t turn,
                          struct gpu_cuda_queue queue);
};

extern const struct gpu_cuda_routine GPU_CUDA_SORT; /* and ARGSORT */
extern const struct gpu_cuda_routine GPU_CUDA_SCAN; /* CUMSUM and OFFSETS */
extern const struct gpu_cuda_routine GPU_CUDA_WINDOW;
extern const struct gpu_cuda_routine GPU_CUDA_MATVEC;

#ifdef __cplusplus
}
#endif
