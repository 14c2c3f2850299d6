/* Devices as JSON. The caller frees the result, which is NULL when out of memory. */
#pragma once

#include "api/formats/device/view.h"

char *api_device_list_json(const struct api_device_view *view);
char *api_device_json(const struct api_device_state *state);
