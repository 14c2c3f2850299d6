/* Runs expressions as a job. A route parses them into `job->program`, binds the names, and then
 * lists api_program_plan and api_program_run among its actions. */
#pragma once

#include "api/jobs/job.h"

/* Makes the program `a + b`, with both names bound to vectors in host buffers that the job holds.
 */
MUST_CHECK enum api_status api_program_add_vectors(struct api_job *job,
                                                   const struct gpu_binding vectors[2],
                                                   struct api_problem *problem);

/* Whether its result goes through the operands, and not api/jobs/results.h. */
bool api_program_has_lone_result(const struct api_job *job);

/* Whether the job has a program whose lone result is sent with keys. The operands then only
 * describe it, and api/jobs/results.h writes it. */
bool api_program_has_lone_keys(const struct api_job *job);

bool api_program_is_long_to_plan(const struct api_job *job);

/* Actions. After the second, the operands describe and hold a lone result, and stored results with
 * names are the `new_table`. */
enum api_status api_program_plan(struct api_job *job, struct api_problem *problem);
enum api_status api_program_run(struct api_job *job, struct api_problem *problem);
