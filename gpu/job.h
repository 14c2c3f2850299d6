/* One job: `a += b`, in place in one buffer. */
#pragma once

#include "gpu/base/mailbox.h"
#include "gpu/memory/pool.h"

/* What a worker touches comes first and together, since each cache line must cross to its core. */
struct gpu_job {
    /* Set by the submitter, who owns the job again when its letter comes to `reply_to`. */
    struct gpu_letter letter;
    struct gpu_mailbox *reply_to;
    struct gpu_buffer buffer;
    size_t a_offset; /* both aligned */
    size_t b_offset;
    size_t length;
    enum gpu_dtype dtype;

    /* The worker's own. */
    size_t launched_bytes;
    uint64_t trace_range;

    /* The outcome. */
    int64_t started_ns;
    int64_t finished_ns;
    enum gpu_status status;
    int device;
    int64_t submitted_ns;
    struct gpu_error error;
};

static inline size_t gpu_job_vector_bytes(const struct gpu_job *job)
{
    return job->length * gpu_dtype_bytes(job->dtype);
}
