/* PUT /tables/{name}. */
#pragma once

#include "api/exchange.h"

enum api_status api_table_upload_begin(struct api_exchange *exchange);
enum api_status api_table_upload_receive(struct api_exchange *exchange, const char *data,
                                         size_t *bytes);
void api_table_upload_end(void *state);
