/* Counts of requests and jobs. One thread adds to a set of them, and any may read it. */
#pragma once

#include "api/http/problem.h"
#include "base/histogram.h"

enum { API_NO_ROUTE = 0, API_MAX_ROUTES = 28, API_JOB_TIME_UNIT_NS = 1000 };

enum api_stage { API_STAGE_DECODE, API_STAGE_QUEUE, API_STAGE_RUN, API_STAGE_ENCODE, API_STAGES };

struct api_counters {
    /* A row for API_NO_ROUTE, and then one for each route in the table's order. */
    _Atomic uint64_t requests[API_MAX_ROUTES][API_STATUSES];
    _Atomic uint64_t failed_jobs;
    _Atomic uint64_t job_elements;
    _Atomic uint64_t job_elements_read;
    struct base_histogram job_ns; /* of completed jobs, as are the next */
    struct base_histogram stage_ns[API_STAGES];
};

void api_counters_add_job(struct api_counters *counters, size_t length, size_t length_read,
                          const int64_t stage_ns[API_STAGES]);

/* The caller is the thread that adds to `total`. */
void api_counters_merge(struct api_counters *total, const struct api_counters *part);
