/* Stands in for this folder in a build without the CUDA toolkit. */
#include "gpu/backend.h"
#include "gpu/inventory.h"

const struct gpu_backend *gpu_cuda_backend(void)
{
    return NULL;
}

void gpu_inventory_init(struct gpu_inventory *inventory)
{
    *inventory = (struct gpu_inventory){0};
    gpu_fail(&inventory->reason, GPU_UNAVAILABLE,
             "This gpuserve was built without the CUDA toolkit. Install the toolkit, put nvcc on "
             "PATH and build again.");
}
