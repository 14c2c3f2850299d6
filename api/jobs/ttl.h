/* The time to live that makes a job's stored result temporary. Whichever thread has the job. */
#pragma once

#include "api/jobs/job.h"

/* `text` is NULL for a JSON value that is no string. */
MUST_CHECK enum api_status api_ttl_read(struct api_job *job, const char *text,
                                        struct api_problem *problem);

/* Reads any ?ttl=, and takes it out of `request`, which is the caller's copy. */
MUST_CHECK enum api_status api_ttl_take_from_query(struct api_job *job, struct api_request *request,
                                                   struct api_problem *problem);
