/* The table of device properties. */
#pragma once

#include <cuda_runtime_api.h>

#include "gpu/inventory.h"

/* Fills `device->properties`. Their texts point into `device`, which must not move. */
void gpu_cuda_list_properties(const struct cudaDeviceProp *source, struct gpu_device *device);

/* 0 for one that is absent or unknown. */
int64_t gpu_cuda_property_number(const struct gpu_device *device, const char *name);
