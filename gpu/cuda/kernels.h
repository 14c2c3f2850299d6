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

/* The compute capabilities that this build has kernels for, such as 750 for 7.5, rising up to a 0.
 */
const int *gpu_cuda_architectures(void);

#ifdef __cplusplus
}
#endif
