/* GET /devices/{id}/telemetry. */
#pragma once

#include "api/exchange.h"

/* Its state is one allocation. */
enum api_status api_telemetry_begin(struct api_exchange *exchange);
enum api_status api_telemetry_answer(struct api_exchange *exchange);
