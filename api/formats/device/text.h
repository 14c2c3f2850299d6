/* Devices as aligned tables with units. The caller frees the result, which is NULL when out of
 * memory. */
#pragma once

#include "api/formats/device/view.h"

char *api_device_list_text(const struct api_device_view *view);
char *api_device_text(const struct api_device_state *state);
