/* GET /devices and GET /devices/{id}. Properties never change, so each page is written once. */
#pragma once

#include "api/exchange.h"

struct api_device_pages *api_device_pages_create(const struct gpu_inventory *inventory,
                                                 const char *backend);
void api_device_pages_destroy(struct api_device_pages *pages);

/* The page of the device that `id` names, or the list for "". It belongs to `pages`. */
MUST_CHECK enum api_status api_device_pages_find(const struct api_device_pages *pages,
                                                 const char *id, bool as_text, const char **page,
                                                 struct api_problem *problem);

enum api_status api_devices_answer(struct api_exchange *exchange);
