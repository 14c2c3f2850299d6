/* GET /tables and GET /tables/{name}. */
#pragma once

#include "api/exchange.h"

/* Any thread. `field` may be NULL. The caller releases the table. */
MUST_CHECK enum api_status api_tables_find(struct api_exchange *exchange, const char *name,
                                           const char *field, struct gpu_table **table);
enum api_status api_tables_fail_missing(struct api_exchange *exchange, const char *name,
                                        const char *field);

enum api_status api_tables_answer_list(struct api_exchange *exchange);
enum api_status api_tables_answer_one(struct api_exchange *exchange);
void api_tables_end_one(void *state);
