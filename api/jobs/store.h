/* Makes a job's result a resident vector or a table. Writes to a name are ordered by their last
 * bytes, however long each then takes. The connection's thread alone, unless a function says
 * otherwise. */
#pragma once

#include "api/jobs/job.h"

/* A client that waits to be asked for its body is spared sending it. Any write that goes ahead is
 * judged again as it takes effect. */
MUST_CHECK enum api_status api_store_check_conditions_early(struct api_exchange *exchange,
                                                            struct gpu_catalog *catalog);

/* The first action of a job that may store. */
enum api_status api_store_take_order(struct api_job *job, struct api_problem *problem);

/* Gives the new vector its name, unless a later write has overtaken it, and describes it in the
 * reply. */
MUST_CHECK enum api_status api_store_result(struct api_job *job, bool *is_new_name,
                                            struct api_problem *problem);

/* Readies the job's `new_table` for the next, on a thread of api/tables/workers.h. */
MUST_CHECK enum api_status api_store_describe_table(struct api_job *job,
                                                    struct api_problem *problem);

/* As api_store_result, for the job's `new_table`. */
MUST_CHECK enum api_status api_store_table(struct api_job *job, bool *is_new_name,
                                           struct api_problem *problem);
