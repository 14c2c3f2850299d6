/* Readies the resident vectors and the table that a job reads, which may have to come from disk. */
#pragma once

#include "api/jobs/job.h"

/* Puts a table's columns in scope. `field` may be NULL. */
MUST_CHECK enum api_status api_residents_use_table(struct api_job *job, const char *name,
                                                   const char *field);

/* Two actions, for once the job's `uses` are complete. Afterwards its program and its place 1 have
 * loaded vectors in place of saved ones. */
#define API_RESIDENTS_ACTIONS                                                                      \
    {.run = api_residents_pin},                                                                    \
    {                                                                                              \
        api_residents_load, .find_runner = api_residents_find_readers, .may_run_again = true       \
    }

enum api_status api_residents_pin(struct api_job *job, struct api_problem *problem);
enum api_status api_residents_load(struct api_job *job, struct api_problem *problem);
struct base_task_runner *api_residents_find_readers(const struct api_job *job);
