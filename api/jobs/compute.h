/* POST /compute. */
#pragma once

#include "api/jobs/job.h"

enum api_status api_compute_begin(struct api_exchange *exchange);
