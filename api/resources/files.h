/* The dashboard and the OpenAPI description, which are built into the binary. */
#pragma once

#include "api/exchange.h"

MUST_CHECK enum api_status api_files_answer_page(struct api_exchange *exchange);
MUST_CHECK enum api_status api_files_answer_asset(struct api_exchange *exchange);
MUST_CHECK enum api_status api_files_answer_description(struct api_exchange *exchange);
