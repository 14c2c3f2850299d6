/* GET /vectors/{name}: a job that gathers a slice on the device. */
#pragma once

#include "api/jobs/job.h"
#include "gpu/steps/slice.h"

/* Reads start, stop or step. */
MUST_CHECK enum api_status api_download_read_bound(const struct api_parameter *parameter,
                                                   struct gpu_slice *slice,
                                                   struct api_problem *problem);

enum api_status api_download_begin(struct api_exchange *exchange);
enum api_status api_download_answer(struct api_exchange *exchange);
