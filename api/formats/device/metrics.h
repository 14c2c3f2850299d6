/* The GPUs' readings as metrics. A reading that a card lacks has no series. */
#pragma once

#include "api/formats/device/view.h"

/* False when out of memory. */
MUST_CHECK bool api_device_metrics_write(FILE *out, const struct api_device_view *view,
                                         bool as_dcgm);
