/* Devices as JSON. The caller frees the result, which is NULL when out of memory. */
#pragma once

#include "gpu/inventory.h"

char *api_device_list_json(const struct gpu_inventory *inventory, const char *backend);
char *api_device_json(const struct gpu_device *device);
