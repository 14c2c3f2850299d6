/* One job: `a += b`, in place in one buffer. */
#pragma once

#include "gpu/base/mailbox.h"
#include "gpu/memory/pool.h"

struct gpu_job {
    /* Set by the submitter, who owns the job again once `on_done` is called. */
    struct gpu_buffer buffer;
    size_t a_offset; /* both aligned */
    size_t b_offset;
    size_t length;
    enum gpu_dtype dtype;
    void (*on_done)(struct gpu_job *job); /* on a worker's thread; must not block */

    /* The outcome. */
    int device;
    enum gpu_status status;
    struct gpu_error error;
    int64_t submitted_ns;
    int64_t started_ns;
    int64_t finished_ns;

    /* The worker's own. */
    struct gpu_letter letter;
    size_t launched_bytes;
    uint64_t trace_range;
};

static inline size_t gpu_job_vector_bytes(const struct gpu_job *job)
{
    return job->length * gpu_dtype_bytes(job->dtype);
}
