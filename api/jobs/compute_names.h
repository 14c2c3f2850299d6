/* Finds what the names in a job's expressions stand for, and gives its inputs their dtypes and
 * their memory. */
#pragma once

#include "api/formats/json/body.h"
#include "api/jobs/job.h"

/* The body's context is the job, whose script is whole. `inputs` may be NULL. */
MUST_CHECK enum api_status api_compute_bind_names(struct api_json_body *body, json_t *inputs);

MUST_CHECK enum api_status api_compute_bind_without_inputs(struct api_job *job,
                                                           struct api_problem *problem);

/* Whether it indexes or has analytics. One of its passes may then rely on what an earlier one saw,
 * and read its inputs in whole runs. */
bool api_compute_selects_rows(const struct gpu_script *script);

/* Whether expressions take the name for a constant even if a resident vector has it. */
bool api_compute_is_constant(const char *name);
