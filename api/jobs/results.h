/* Makes a program's named results the body of its job's reply, as JSON or a safetensors file.
 * The job's member `results` is in results_state.h. */
#pragma once

#include "api/jobs/job.h"

/* Reads the request's Accept, so only the connection's thread may call it. */
MUST_CHECK enum api_status api_results_choose_format(struct api_job *job,
                                                     struct api_problem *problem);

/* The rest are for a program that has run. */
bool api_results_are_long_to_encode(const struct api_job *job);

/* An action. A result with no name is written bare. The reply points into the program's memory. */
enum api_status api_results_encode(struct api_job *job, struct api_problem *problem);
