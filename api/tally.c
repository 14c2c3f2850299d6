#include "api/tally.h"

void api_tally_add_job(struct api_tally *tally, size_t length, const int64_t stage_ns[API_STAGES])
{
    uint64_t total_ns = 0;
    for (size_t stage = 0; stage < API_STAGES; stage++) {
        gpu_histogram_add(&tally->stage_ns[stage], (uint64_t)stage_ns[stage], API_JOB_TIME_UNIT_NS);
        total_ns += (uint64_t)stage_ns[stage];
    }
    gpu_histogram_add(&tally->job_ns, total_ns, API_JOB_TIME_UNIT_NS);
    gpu_counter_add(&tally->job_elements, length);
}

void api_tally_merge(struct api_tally *total, const struct api_tally *part)
{
    for (size_t route = 0; route < API_MAX_ROUTES; route++) {
        for (size_t status = 0; status < API_STATUSES; status++)
            gpu_counter_add(&total->requests[route][status], part->requests[route][status]);
    }
    gpu_counter_add(&total->failed_jobs, part->failed_jobs);
    gpu_counter_add(&total->job_elements, part->job_elements);
    gpu_histogram_merge(&total->job_ns, &part->job_ns);
    for (size_t stage = 0; stage < API_STAGES; stage++)
        gpu_histogram_merge(&total->stage_ns[stage], &part->stage_ns[stage]);
}
