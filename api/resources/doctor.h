/* GET /doctor. It reads files, but starts no program and launches no kernel. */
#pragma once

#include "api/exchange.h"

enum api_status api_doctor_answer(struct api_exchange *exchange);
