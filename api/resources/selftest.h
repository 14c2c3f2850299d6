/* POST /devices/{id}/selftest. */
#pragma once

#include "api/exchange.h"

enum api_status api_selftest_answer(struct api_exchange *exchange);
