#include "gpu/cuda/check.h"

#include <stdbool.h>

/* After these the process can run nothing more. By number, as older toolkits lack some names. */
static bool is_sticky(int code)
{
    static const int STICKY[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t index = 0; index < COUNT_OF(STICKY); index++) {
        if (code == STICKY[index])
            return true;
    }
    return false;
}

enum gpu_status gpu_cuda_check(cudaError_t result, const char *action, struct gpu_error *error)
{
    if (result == cudaSuccess)
        return GPU_OK;
    return gpu_fail(error, is_sticky(result) ? GPU_CONTEXT_LOST : GPU_FAILED,
                    "CUDA could not %s: %s (%s).", action, cudaGetErrorName(result),
                    cudaGetErrorString(result));
}
