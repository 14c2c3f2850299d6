/* GET /healthz and GET /readyz. */
#pragma once

#include "api/exchange.h"

enum api_status api_health_answer(struct api_exchange *exchange);
enum api_status api_readiness_answer(struct api_exchange *exchange);

/* Fails once the daemon is shutting down, and so takes no new job. */
MUST_CHECK enum api_status api_health_check_accepting(struct api_exchange *exchange);
