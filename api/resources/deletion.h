/* DELETE /vectors/{name} and DELETE /tables/{name}. */
#pragma once

#include "api/exchange.h"

enum api_status api_deletion_answer_vector(struct api_exchange *exchange);
enum api_status api_deletion_answer_table(struct api_exchange *exchange);
void api_deletion_end(void *state);
