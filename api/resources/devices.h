/* GET /devices and GET /devices/{id}. */
#pragma once

#include "api/exchange.h"

/* The device that `id` names, for every route under /devices. */
MUST_CHECK enum api_status api_devices_find(const struct gpu_inventory *inventory, const char *id,
                                            const struct gpu_device **device,
                                            struct api_problem *problem);

/* A device's page, or the list for NULL. The caller frees it. NULL when out of memory. */
char *api_devices_render(const struct api_device_view *view, const struct gpu_device *device,
                         bool as_text);

enum api_status api_devices_answer(struct api_exchange *exchange);
