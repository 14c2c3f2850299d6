/* Finds each column's extremes, and counts what is missing. */
#pragma once

#include "api/exchange.h"

/* On a thread of api/tables/workers.h, for a table that is not shared yet. */
MUST_CHECK enum api_status api_table_summarise(struct api_exchange *exchange,
                                               struct gpu_table *table);
