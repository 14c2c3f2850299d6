/* POST /vecadd: takes a job through decoding, the device and encoding. */
#pragma once

#include "api/exchange.h"

enum api_status api_vecadd_begin(struct api_exchange *exchange);
enum api_status api_vecadd_answer(struct api_exchange *exchange);
void api_vecadd_end(void *state);
