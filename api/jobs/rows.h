/* GET /tables/{name}/rows. */
#pragma once

#include "api/exchange.h"

enum api_status api_rows_begin(struct api_exchange *exchange);
void api_rows_end(void *state);
