/* Makes a job's result a resident vector or a table. Writes to a name are ordered by their last
 * bytes, however long each then takes. The connection's thread alone, unless a function says
 * otherwise. */
#pragma once

#include "api/jobs/job.h"

/* A client that waits to be asked for its body is spared sending it. Any write that goes ahead is
 * judged again as it takes effect. */
MUST_CHECK enum api_status api_store_check_conditions_early(struct api_exchange *exchange,
                                                            struct gpu_catalog *catalog);

/* Any thread. Whether what the job stores goes to the disk. */
bool api_store_is_durable(const struct api_job *job);

/* The first action of a job that may store. */
enum api_status api_store_take_order(struct api_job *job, struct api_problem *problem);

/* Makes the job's `new_table` what it stores, on a thread of api/tables/workers.h. */
MUST_CHECK enum api_status api_store_prepare_table(struct api_job *job);

/* An action. Gives the new vector or table its name, unless a later write has overtaken it, and
 * describes it in the reply. An upload to a new name gets 201. */
enum api_status api_store(struct api_job *job, struct api_problem *problem);
