/* Receives a file of columns, and makes it the job's `new_table`. */
#pragma once

#include <jansson.h>

#include "api/jobs/job.h"
#include "api/tables/memory_file.h"

/* It starts zeroed. */
struct api_import {
    struct api_memory_file *file;
    json_t *options; /* NULL while there are none */
};

/* Takes the parameters that say how to read a file out of `request`, which is a copy. */
MUST_CHECK enum api_status api_import_take_options(struct api_import *import,
                                                   struct api_request *request,
                                                   struct api_problem *problem);

/* After this, the body is appended to `file`. */
MUST_CHECK enum api_status api_import_open(struct api_import *import,
                                           struct api_exchange *exchange);

/* These two are for a thread of the importers. The second takes one column alone, in any dtype that
 * the job's operands state. */
MUST_CHECK enum api_status api_import_table(struct api_import *import, struct api_job *job);
MUST_CHECK enum api_status api_import_vector(struct api_import *import, struct api_job *job);

void api_import_fini(struct api_import *import);
