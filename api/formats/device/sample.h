/* Telemetry as JSON objects, which are NULL when out of memory. */
#pragma once

#include <jansson.h>

#include "gpu/telemetry/sample.h"

/* The time and the readings: one entry of a history. */
json_t *api_readings_json(const struct gpu_readings *readings);

/* That, with its age, processes, Xid events, and the reason for each reading that is null. */
json_t *api_sample_json(const struct gpu_sample *sample);
