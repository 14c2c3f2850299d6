/* The C face of the kernels. */
#pragma once

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "gpu/backend.h"

/* Starts one kernel over pieces whose pointers are the device's. It does not wait. */
cudaError_t gpu_cuda_launch_add(cudaStream_t stream, const struct gpu_piece *d_pieces,
                                size_t count);

/* The lowest compute capability that this build has kernels for: 75 for 7.5. */
int gpu_cuda_oldest_capability(void);

#ifdef __cplusplus
}
#endif
