/* GET /metrics. */
#pragma once

#include "api/exchange.h"

enum api_status api_metrics_answer(struct api_exchange *exchange);
