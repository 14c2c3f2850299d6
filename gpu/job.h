/* One job: a single pass over vectors, or a program's stages one after another. */
#pragma once

#include "base/demand.h"
#include "base/mailbox.h"
#include "gpu/program.h"
#include "gpu/steps/ready_made.h"

/* In units of one addition on one element. */
struct gpu_cost {
    double per_element;  /* of the pass in hand */
    double later_passes; /* in all */
};

/* What the large lane has measured of a job's speed. */
struct gpu_pace {
    bool has_run;
    double cost;
    double ns;
};

/* What a worker touches comes first and together, since each cache line must cross to its core. */
struct gpu_job {
    /* Set by the submitter, who owns the job again when its message comes to `reply_to`. With
     * none, the worker calls the message's `handle` itself. */
    struct base_message message;
    struct base_mailbox *reply_to;
    const struct gpu_place *places; /* the result may be where an input is */
    const struct gpu_pass *pass;
    size_t length;
    struct gpu_program *program; /* whose stage in hand that is, or NULL */

    /* The outcome. */
    enum gpu_status status;
    int device;
    int64_t started_ns;
    int64_t finished_ns;
    int64_t submitted_ns;
    size_t launched_length; /* the worker's own, as is the next */
    uint64_t trace_range;
    const _Atomic enum base_demand *demand; /* set by the submitter, or NULL */
    struct gpu_cost cost;                   /* the large lane's own, as is the next */
    struct gpu_pace pace;
    struct gpu_error error;
};

/* Each says what the job does. For the first three, the caller sets the places. */

static inline void gpu_job_set_add(struct gpu_job *job, enum gpu_dtype dtype, size_t length)
{
    job->pass = gpu_pass_add(dtype);
    job->length = length;
}

/* It copies whole words, for which every vector has room. */
static inline void gpu_job_set_copy(struct gpu_job *job, size_t bytes)
{
    job->pass = &GPU_PASS_COPY;
    job->length = size_divide_up(bytes, GPU_PASS_COPY.place_bytes[0]);
}

/* `slice` outlives the job. */
static inline void gpu_job_set_slice(struct gpu_job *job, struct gpu_slice_pass *slice,
                                     enum gpu_dtype dtype, int64_t start, int64_t step,
                                     size_t length)
{
    gpu_slice_pass_init(slice, dtype, start, step, length);
    job->pass = &slice->pass;
    job->length = length;
}

/* The program has started. */
static inline void gpu_job_set_program(struct gpu_job *job, struct gpu_program *program)
{
    job->program = program;
    job->pass = &program->pass;
    job->places = program->places;
    job->length = program->length;
}
