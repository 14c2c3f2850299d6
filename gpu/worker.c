#include "gpu/worker.h"

#include <stdlib.h>

#include "base/trace.h"
#include "gpu/cost.h"
#include "gpu/lane.h"

struct gpu_worker *gpu_worker_create(const struct gpu_worker_options *options)
{
    struct gpu_worker *worker =
        calloc(1, sizeof *worker + options->queue_limit * sizeof worker->turns[0]);
    if (!worker)
        return NULL;
    worker->options = *options;
    worker->schedule.timeout_ns = options->timeout_ns;
    worker->heap = (struct gpu_heap){options->device, options->vector_memory_bytes,
                                     .reclaimer = &worker->lanes[GPU_LARGE_LANE].mailbox};
    gpu_cache_init(&worker->heap.cache);
    bool started = true;
    for (int index = 0; index < GPU_LANES; index++) {
        struct gpu_lane *lane = &worker->lanes[index];
        lane->worker = worker;
        lane->urgent = index == GPU_SMALL_LANE;
        lane->waiting_end = &lane->waiting;
        started &= base_mailbox_init(&lane->mailbox) &&
                   base_thread_start(&lane->thread, lane->urgent ? "worker-small" : "worker-large",
                                     gpu_lane_run, lane);
    }
    if (started)
        return worker;
    gpu_worker_destroy(worker);
    return NULL;
}

void gpu_worker_destroy(struct gpu_worker *worker)
{
    if (!worker)
        return;
    atomic_store(&worker->stopping, true);
    for (struct gpu_lane *lane = worker->lanes; lane < worker->lanes + GPU_LANES; lane++) {
        base_mailbox_wake(&lane->mailbox);
        base_thread_join(&lane->thread);
        base_mailbox_fini(&lane->mailbox);
    }
    free(worker);
}

enum gpu_status gpu_worker_submit(struct gpu_worker *worker, struct gpu_job *job,
                                  struct gpu_error *error)
{
    struct gpu_lane *lane =
        &worker->lanes[gpu_cost_is_small(job) ? GPU_SMALL_LANE : GPU_LARGE_LANE];
    if (atomic_fetch_add(&lane->load, 1) >= worker->options.queue_limit) {
        atomic_fetch_sub(&lane->load, 1);
        return gpu_fail(error, GPU_QUEUE_FULL, "%zu jobs are waiting already. Try again shortly.",
                        worker->options.queue_limit);
    }
    job->device = worker->options.device;
    job->launched_length = 0;
    job->started_ns = 0;
    if (lane == &worker->lanes[GPU_LARGE_LANE]) {
        job->cost = gpu_cost_estimate(job, worker->options.backend);
        job->pace = (struct gpu_pace){0};
    }
    job->submitted_ns = clock_now_ns();
    job->trace_range = base_trace_begin("queue");
    base_mailbox_post(&lane->mailbox, &job->message);
    return GPU_OK;
}

size_t gpu_worker_load(const struct gpu_worker *worker)
{
    return atomic_load(&worker->lanes[GPU_SMALL_LANE].load) +
           atomic_load(&worker->lanes[GPU_LARGE_LANE].load);
}

const char *gpu_worker_fatal_error(const struct gpu_worker *worker)
{
    return atomic_load(&worker->fatal_error);
}

void gpu_worker_count_batches(const struct gpu_worker *worker, struct base_histogram *total)
{
    for (int lane = 0; lane < GPU_LANES; lane++)
        base_histogram_merge(total, &worker->lanes[lane].batches);
}

struct gpu_heap *gpu_worker_heap(struct gpu_worker *worker)
{
    return &worker->heap;
}

int64_t gpu_worker_busy_ns(const struct gpu_worker *worker)
{
    int64_t earliest_ns = INT64_MAX;
    for (int lane = 0; lane < GPU_LANES; lane++) {
        int64_t since_ns =
            atomic_load_explicit(&worker->lanes[lane].busy_since_ns, memory_order_relaxed);
        earliest_ns = since_ns && since_ns < earliest_ns ? since_ns : earliest_ns;
    }
    return earliest_ns == INT64_MAX ? 0 : clock_now_ns() - earliest_ns;
}

enum gpu_status gpu_worker_check(struct gpu_worker *worker, struct gpu_error *error)
{
    return gpu_failures_check(&worker->failures, worker->options.device, error);
}

void gpu_worker_rescue(struct gpu_worker *worker)
{
    for (int lane = 0; lane < GPU_LANES; lane++)
        gpu_lane_rescue(&worker->lanes[lane]);
}
