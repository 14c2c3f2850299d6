/* Stands in for this folder in a build without the CUDA toolkit. */
#include "gpu/backend.h"
#include "gpu/inventory.h"
#include "gpu/selftest.h"
#include "gpu/system.h"

const struct gpu_backend *gpu_cuda_backend(void)
{
    return NULL;
}

void gpu_inventory_init(struct gpu_inventory *inventory)
{
    *inventory = (struct gpu_inventory){.start = GPU_START_NOT_BUILT};
    gpu_system_module_version(inventory->driver_version);
    gpu_fail(&inventory->reason, GPU_UNAVAILABLE,
             "This gpuserve was built without the CUDA toolkit. Build it again with "
             "scripts/serve, which fetches a compiler or says why it cannot.");
}

enum gpu_status gpu_selftest_run(int device, struct gpu_selftest *report, struct gpu_error *error)
{
    (void)report;
    return gpu_fail(error, GPU_NO_SUCH_DEVICE, "There is no device %d in a build without CUDA.",
                    device);
}
