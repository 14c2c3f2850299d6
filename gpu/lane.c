#include "gpu/lane.h"

#include "base/trace.h"
#include "gpu/cost.h"
#include "gpu/launch.h"
#include "gpu/trial.h"

enum {
    TRIAL_MS = 1000, /* after a failure */
    CHAIN_MS = 3,    /* after which no further stage joins one */
};

static void append(struct gpu_lane *lane, struct base_message *messages)
{
    *lane->waiting_end = messages;
    while (*lane->waiting_end)
        lane->waiting_end = &(*lane->waiting_end)->next;
}

static struct gpu_job *pop(struct gpu_lane *lane)
{
    struct base_message *message = lane->waiting;
    lane->waiting = message->next;
    if (!lane->waiting)
        lane->waiting_end = &lane->waiting;
    message->next = NULL;
    return CONTAINER_OF(message, struct gpu_job, message);
}

static void note_failure(struct gpu_lane *lane, enum gpu_status status,
                         const struct gpu_error *error)
{
    struct gpu_worker *worker = lane->worker;
    if (status == GPU_CONTEXT_LOST && !atomic_load(&worker->fatal_error)) {
        lane->fatal_error = *error;
        atomic_store(&worker->fatal_error, lane->fatal_error.message);
    }
    if (!worker->options.backend->pin)
        return;
    gpu_failures_note(&worker->failures, !lane->stream, error);
    lane->trial_ns = clock_now_ns() + TRIAL_MS * NS_PER_MS;
}

static enum gpu_status open_stream(struct gpu_lane *lane, struct gpu_error *error)
{
    const struct gpu_worker_options *options = &lane->worker->options;
    if (lane->stream)
        return GPU_OK;
    enum gpu_status status = options->backend->open(
        &(struct gpu_stream_options){options->device, lane->urgent, options->cores}, &lane->stream,
        error);
    if (status)
        note_failure(lane, status, error);
    return status;
}

static enum gpu_status check_may_run(struct gpu_lane *lane, struct gpu_job *job, int64_t now_ns)
{
    const char *fatal_error = atomic_load(&lane->worker->fatal_error);
    if (fatal_error)
        return gpu_fail(&job->error, GPU_CONTEXT_LOST, "%s", fatal_error);
    /* A small job's first launch is cheaper than fetching its demand from another core. */
    bool may_be_cancelled = !lane->urgent || job->started_ns != now_ns;
    if (now_ns - job->submitted_ns > lane->worker->options.timeout_ns ||
        (may_be_cancelled && base_demand_read(job->demand) == BASE_CANCELLED))
        return gpu_fail(&job->error, GPU_TIMED_OUT, GPU_TIMEOUT_ADVICE);
    return open_stream(lane, &job->error);
}

/* Returns how many of the waiting jobs may share the next launch. */
static size_t sort_waiting(struct gpu_lane *lane, int64_t now_ns)
{
    struct gpu_worker *worker = lane->worker;
    size_t count = 0;
    while (lane->waiting)
        worker->turns[count++].job = pop(lane);
    size_t sharing = gpu_schedule_sort(&worker->schedule, worker->turns, count, now_ns);
    for (size_t index = 0; index < count; index++)
        append(lane, &worker->turns[index].job->message);
    return sharing;
}

static void gather(struct gpu_lane *lane, struct gpu_launch *launch)
{
    int64_t now_ns = clock_now_ns();
    atomic_store_explicit(&lane->busy_since_ns, now_ns, memory_order_relaxed);
    gpu_launch_init(launch, &lane->worker->options, lane->urgent);
    size_t most_jobs = lane->urgent ? SIZE_MAX : sort_waiting(lane, now_ns);
    while (lane->waiting && gpu_launch_has_room(launch) && launch->job_count < most_jobs) {
        struct gpu_job *job = pop(lane);
        if (job->started_ns == 0) {
            job->started_ns = now_ns;
            base_trace_end(job->trace_range);
            job->trace_range = base_trace_begin("run");
        }
        job->status = check_may_run(lane, job, now_ns);
        gpu_launch_add(launch, lane->stream, job);
    }
}

static void finish(struct gpu_job *job, int64_t now_ns)
{
    base_trace_end(job->trace_range);
    job->finished_ns = now_ns;
    if (job->reply_to)
        base_mailbox_post(job->reply_to, &job->message);
    else
        job->message.handle(&job->message);
}

/* Analytics have many short stages, and waiting for each would take longer than they do. So the
 * large lane queues them one behind another. It also frees what they let go of, in the same order.
 * The job's pace is that of the whole chain. */
static enum gpu_status run_chain(struct gpu_lane *lane, struct gpu_launch *launch,
                                 struct gpu_error *error)
{
    const struct gpu_backend *backend = launch->backend;
    struct gpu_heap *heap = &lane->worker->heap;
    struct gpu_job *job = launch->jobs[0];
    int64_t last_ns = clock_now_ns() + CHAIN_MS * NS_PER_MS;
    backend->begin_chain(lane->stream);
    enum gpu_status status = gpu_launch_run(launch, lane->stream, error);
    while (!status && gpu_launch_may_run_on(launch) && clock_now_ns() < last_ns) {
        launch->earlier_cost += job->cost.per_element * (double)launch->lengths[0];
        if (gpu_launch_continue(job))
            job->cost = gpu_cost_estimate(job, backend);
        if (atomic_load(&heap->discarded))
            gpu_heap_reclaim(heap, backend, lane->stream);
        gpu_launch_run_on(launch, lane->stream);
        status = gpu_launch_run(launch, lane->stream, error);
    }
    struct gpu_error later_error;
    enum gpu_status ended = backend->end_chain(lane->stream, status ? &later_error : error);
    return status ? status : ended;
}

/* If the launch hangs, another thread can still fail the jobs behind it. */
static enum gpu_status run_parked(struct gpu_lane *lane, struct gpu_launch *launch,
                                  struct gpu_error *error)
{
    bool parks = lane->waiting != NULL;
    if (parks)
        atomic_store(&lane->parked, lane->waiting);
    bool chains = !lane->urgent && launch->backend->begin_chain && gpu_launch_may_run_on(launch);
    enum gpu_status status =
        chains ? run_chain(lane, launch, error) : gpu_launch_run(launch, lane->stream, error);
    if (parks && !atomic_exchange(&lane->parked, NULL)) {
        lane->waiting = NULL;
        lane->waiting_end = &lane->waiting;
    }
    return status;
}

/* Each job is charged for the launch's time by its share of the cost. */
static void note_paces(const struct gpu_launch *launch, int64_t ns)
{
    double costs[GPU_MAX_PIECES];
    double total = 0;
    for (size_t index = 0; index < launch->job_count; index++)
        total += costs[index] =
            launch->jobs[index]->cost.per_element * (double)launch->lengths[index] +
            launch->earlier_cost;
    for (size_t index = 0; index < launch->job_count; index++) {
        if (costs[index] > 0)
            gpu_schedule_note_pace(launch->jobs[index], costs[index],
                                   (double)ns * costs[index] / total);
    }
}

/* A launch counts once, however many of its jobs failed. */
static void note_failed_jobs(struct gpu_lane *lane, const struct gpu_launch *launch)
{
    const struct gpu_job *failed = NULL;
    for (size_t index = 0; index < launch->job_count; index++) {
        const struct gpu_job *job = launch->jobs[index];
        if (job->status == GPU_CONTEXT_LOST || (job->status == GPU_FAILED && !failed))
            failed = job;
    }
    if (failed)
        note_failure(lane, failed->status, &failed->error);
}

/* Returns whether the next job may well come before a sleep would pay. */
static bool run_launch(struct gpu_lane *lane)
{
    struct gpu_launch launch;
    gather(lane, &launch);
    base_histogram_add(&lane->batches, launch.job_count, 1);

    struct gpu_error error;
    int64_t began_ns = lane->urgent ? 0 : clock_now_ns();
    enum gpu_status status =
        gpu_launch_is_empty(&launch) ? GPU_OK : run_parked(lane, &launch, &error);
    if (!lane->urgent)
        note_paces(&launch, clock_now_ns() - began_ns);
    for (size_t index = 0; status && index < launch.job_count; index++) {
        launch.jobs[index]->status = status;
        launch.jobs[index]->error = error;
    }
    note_failed_jobs(lane, &launch);

    size_t finished = 0;
    for (size_t index = 0; index < launch.job_count; index++) {
        struct gpu_job *job = launch.jobs[index];
        if (!gpu_launch_continue(job)) {
            if (!job->status && (launch.lengths[index] > 0 || launch.earlier_cost > 0))
                gpu_failures_note_success(&lane->worker->failures);
            launch.jobs[finished++] = job;
            continue;
        }
        if (!lane->urgent && job->launched_length == 0)
            job->cost = gpu_cost_estimate(job, launch.backend);
        append(lane, &job->message);
    }
    atomic_store_explicit(&lane->busy_since_ns, 0, memory_order_relaxed);
    atomic_fetch_sub(&lane->load, finished);
    int64_t now_ns = clock_now_ns();
    for (size_t index = 0; index < finished; index++)
        finish(launch.jobs[index], now_ns);
    return lane->urgent || launch.host_bytes == 0;
}

/* This and the next return the most milliseconds until their next call, or -1. */
static int try_device(struct gpu_lane *lane)
{
    struct gpu_worker *worker = lane->worker;
    if (!lane->trial_ns)
        return -1;
    int64_t now_ns = clock_now_ns();
    if (now_ns < lane->trial_ns)
        return (int)((lane->trial_ns - now_ns) / NS_PER_MS) + 1;
    lane->trial_ns = 0;
    if (!worker->failures.streak || atomic_load(&worker->fatal_error))
        return -1;
    struct gpu_error error;
    atomic_store(&lane->busy_since_ns, now_ns);
    if (!open_stream(lane, &error)) {
        enum gpu_status status =
            gpu_trial_run(worker->options.backend, worker->options.device, lane->stream, &error);
        if (status)
            note_failure(lane, status, &error);
        else
            gpu_failures_note_passed_trial(&worker->failures);
    }
    atomic_store(&lane->busy_since_ns, 0);
    return lane->trial_ns ? TRIAL_MS : -1;
}

static int reclaim(struct gpu_lane *lane)
{
    struct gpu_worker *worker = lane->worker;
    if (lane->urgent || !gpu_heap_needs_reclaiming(&worker->heap))
        return -1;
    struct gpu_error unused;
    atomic_store(&lane->busy_since_ns, clock_now_ns());
    int timeout_ms = open_stream(lane, &unused)
                         ? TRIAL_MS
                         : gpu_heap_reclaim(&worker->heap, worker->options.backend, lane->stream);
    atomic_store(&lane->busy_since_ns, 0);
    return timeout_ms;
}

void *gpu_lane_run(void *argument)
{
    struct gpu_lane *lane = argument;
    struct gpu_worker *worker = lane->worker;
    if (lane->urgent && worker->options.spin_ns)
        base_thread_take_short_turns();
    for (bool may_spin = false;;) {
        bool stopping = atomic_load(&worker->stopping);
        append(lane, base_mailbox_take(&lane->mailbox));
        int trial_ms = try_device(lane);
        int reclaim_ms = reclaim(lane);
        if (lane->waiting)
            may_spin = run_launch(lane);
        else if (stopping)
            break;
        else if (may_spin)
            may_spin =
                base_mailbox_spin(&lane->mailbox, worker->options.spin_ns *
                                                      (lane->urgent ? 1 : GPU_LARGE_SPIN_FACTOR));
        else
            base_mailbox_wait(
                &lane->mailbox, -1,
                trial_ms < 0 || (reclaim_ms >= 0 && reclaim_ms < trial_ms) ? reclaim_ms : trial_ms);
    }
    if (lane->stream)
        worker->options.backend->close(lane->stream);
    return NULL;
}

static void time_out(struct gpu_lane *lane, struct base_message *messages)
{
    while (messages) {
        struct gpu_job *job = CONTAINER_OF(messages, struct gpu_job, message);
        messages = messages->next;
        job->status = gpu_fail(&job->error, GPU_TIMED_OUT, GPU_TIMEOUT_ADVICE);
        atomic_fetch_sub(&lane->load, 1);
        finish(job, clock_now_ns());
    }
}

void gpu_lane_rescue(struct gpu_lane *lane)
{
    int64_t since_ns = atomic_load(&lane->busy_since_ns);
    if (since_ns && clock_now_ns() - since_ns > lane->worker->options.timeout_ns) {
        time_out(lane, atomic_exchange(&lane->parked, NULL));
        time_out(lane, base_mailbox_take(&lane->mailbox));
    }
}
