/* GET /healthz and GET /readyz. */
#pragma once

#include "api/exchange.h"

enum api_status api_health_answer(struct api_exchange *exchange);
enum api_status api_readiness_answer(struct api_exchange *exchange);

/* For one thread to call a few times a second, so that /healthz knows how long jobs cannot run. */
void api_health_watch(struct api_service *service);

/* Whether it has been unready for so long that /healthz fails. */
bool api_health_needs_restart(const struct api_service *service);

/* Says why a daemon that is stopping takes no job. */
enum api_status api_health_fail_stopping(const struct api_service *service,
                                         struct api_problem *problem);

/* Fails so, once it is. */
MUST_CHECK enum api_status api_health_check_accepting(struct api_exchange *exchange);
