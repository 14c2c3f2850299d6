/* Brings a job's saved vectors to the device at their first use. The threads of the readers. */
#pragma once

#include "api/data/uses.h"

/* Afterwards they are pinned. `table` is the job's, or NULL. Its other columns are loaded too if
 * there is free room, so that a dashboard waits for the disk only once. */
MUST_CHECK enum api_status api_data_load(struct api_exchange *exchange, struct api_uses *uses,
                                         const struct gpu_table *table);
