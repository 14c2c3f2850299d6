/* What the pages about devices are drawn from. */
#pragma once

#include <stdio.h>

#include "gpu/telemetry/sampler.h"

struct api_device_view {
    const struct gpu_inventory *inventory;
    struct gpu_sampler *sampler;
    const char *backend;
};

/* Why the device cannot run jobs, or NULL. */
static inline const char *api_device_error(const struct gpu_device *device,
                                           const struct gpu_sample *sample)
{
    if (!gpu_device_is_usable(device))
        return device->fault.message;
    return sample->status == GPU_NVML_GPU_IS_LOST
               ? "The GPU has fallen off the bus. gpuserve doctor gives the fix."
               : NULL;
}

struct api_version {
    char text[24]; /* "" if unknown */
};

static inline struct api_version api_version_of(int cuda_version)
{
    struct api_version version = {""};
    if (cuda_version)
        snprintf(version.text, sizeof version.text, "%d.%d", GPU_VERSION_PARTS(cuda_version));
    return version;
}
