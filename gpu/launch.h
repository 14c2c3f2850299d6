/* Cuts jobs into the pieces of one launch. A lane's thread alone. */
#pragma once

#include "gpu/job.h"
#include "gpu/worker_options.h"

enum { GPU_MAX_PIECES = 120, GPU_MAX_TURNS = 16 };

struct gpu_launch {
    const struct gpu_backend *backend;
    int device;
    bool may_reclaim; /* it is the large lane's */
    size_t most_work;
    size_t host_bytes; /* of each operand on the host */
    size_t work;
    double earlier_cost; /* of the stages that it has run on from */
    size_t job_count;
    size_t piece_count;
    size_t turn_count;
    size_t address_count;
    struct gpu_job *jobs[GPU_MAX_PIECES];
    size_t lengths[GPU_MAX_PIECES]; /* how many of each job's elements it holds */
    struct gpu_piece pieces[GPU_MAX_PIECES];
    const struct gpu_program *turns[GPU_MAX_TURNS]; /* each with a routine in hand */
    void *addresses[GPU_MAX_PIECES * GPU_MAX_PLACES];
};

void gpu_launch_init(struct gpu_launch *launch, const struct gpu_worker_options *options,
                     bool is_urgent);
bool gpu_launch_has_room(const struct gpu_launch *launch);

/* Adds the job, and as much of its pass as fits. Its memory is pinned or allocated on the way. A
 * job that has failed, or now fails, adds no more. */
void gpu_launch_add(struct gpu_launch *launch, struct gpu_stream *stream, struct gpu_job *job);

static inline bool gpu_launch_is_empty(const struct gpu_launch *launch)
{
    return launch->piece_count + launch->turn_count == 0;
}

MUST_CHECK enum gpu_status gpu_launch_run(const struct gpu_launch *launch,
                                          struct gpu_stream *stream, struct gpu_error *error);

/* Whether the launch has one job, whose next stage it could go on to without taking too long. */
bool gpu_launch_may_run_on(const struct gpu_launch *launch);

/* After the launch has run, if it may. It holds that stage in place of the last. */
void gpu_launch_run_on(struct gpu_launch *launch, struct gpu_stream *stream);

/* After the launch has run. Moves the job on to its next pass if it is time, and says whether it
 * needs another launch. */
bool gpu_launch_continue(struct gpu_job *job);
