#include "gpu/launch.h"

#include "gpu/memory/mappings.h"

/* Of each operand on the host. Between launches, a lane may move on to another job. */
#define LAUNCH_HOST_BYTES (16 * MIB)

enum {
    EVICTION_STEPS = 4, /* in which a vector's room is made, since some may be free */
    MANY_CELLS = 8192,
    SCATTERED_WEIGHT = 10,
    STAGES_PER_LAUNCH = 256, /* that take as long as a full one, if they are all empty */
};

void gpu_launch_init(struct gpu_launch *launch, const struct gpu_worker_options *options,
                     bool is_urgent)
{
    const struct gpu_backend *backend = options->backend;
    launch->backend = backend;
    launch->device = options->device;
    launch->may_reclaim = !is_urgent;
    launch->earlier_cost = 0;
    launch->most_work =
        backend->launch_work * (backend->pin || is_urgent ? 1 : size_max(options->cores, 1));
    launch->host_bytes = launch->work = launch->job_count = launch->piece_count =
        launch->turn_count = launch->address_count = 0;
}

static bool has_room_for_piece(const struct gpu_launch *launch)
{
    return launch->piece_count < GPU_MAX_PIECES && launch->turn_count < GPU_MAX_TURNS &&
           launch->host_bytes < LAUNCH_HOST_BYTES && launch->work < launch->most_work;
}

bool gpu_launch_has_room(const struct gpu_launch *launch)
{
    return launch->job_count < GPU_MAX_PIECES && has_room_for_piece(launch);
}

/* The device may be full before the budget is: of vectors that are still to be freed, or of other
 * processes' memory. The small lane frees nothing, and so only makes room for the next job. */
static enum gpu_status allocate(const struct gpu_launch *launch, struct gpu_stream *stream,
                                struct gpu_vector *vector, struct gpu_error *error)
{
    struct gpu_heap *heap = vector->heap;
    for (;;) {
        enum gpu_status status = gpu_vector_allocate(vector, launch->backend, stream, error);
        if (status != GPU_VECTOR_MEMORY_FULL || vector->d_data)
            return status;
        bool has_more =
            atomic_load(&heap->discarded) ||
            gpu_cache_evict(&heap->cache, gpu_vector_bytes(vector) / EVICTION_STEPS + 1) ||
            gpu_cache_evict(&heap->cache, 1);
        if (!has_more || !launch->may_reclaim)
            return status;
        gpu_heap_reclaim(heap, launch->backend, stream);
    }
}

/* Finds the piece's address in a place, and ends the piece with a segment on the host. */
static enum gpu_status reach_place(struct gpu_launch *launch, struct gpu_stream *stream,
                                   struct gpu_job *job, size_t number, struct gpu_piece *piece)
{
    const struct gpu_place *place = &job->places[number];
    size_t element_bytes = job->pass->place_bytes[number];
    size_t offset = place->offset + piece->first * element_bytes;
    void **address = &launch->addresses[launch->address_count + number];
    if (!place->buffer) {
        enum gpu_status status = allocate(launch, stream, place->vector, &job->error);
        *address = offset ? (char *)place->vector->d_data + offset : place->vector->d_data;
        return status;
    }
    piece->host_places |= UINT64_C(1) << number;
    if (!place->buffer->region) {
        size_t rest_bytes = 0;
        enum gpu_status status =
            gpu_file_buffer_reach(CONTAINER_OF(place->buffer, struct gpu_file_buffer, buffer),
                                  offset, launch->device, address, &rest_bytes, &job->error);
        piece->length = size_min(piece->length, rest_bytes / element_bytes);
        return status;
    }
    *address = place->buffer->data + offset;
    piece->length =
        size_min(piece->length, gpu_buffer_segment_rest(place->buffer, offset) / element_bytes);
    return gpu_buffer_pin(place->buffer, offset, launch->device, &job->error);
}

/* Of one element. A step counts as one, unless it reaches all over the device's memory. */
static size_t weigh(const struct gpu_pass *pass)
{
    size_t weight = size_max(pass->step_count, 1);
    for (size_t number = 0; pass->tally_count && number < pass->step_count; number++) {
        const struct gpu_step *step = &pass->steps[number];
        if (step->operation == GPU_SEARCH || (gpu_operation_is_tally(step->operation) &&
                                              pass->tallies[step->extra].cell_count > MANY_CELLS))
            weight += SCATTERED_WEIGHT;
    }
    return weight;
}

/* Where it is cut depends on the job alone, so that a reduction's bits do too. */
static enum gpu_status add_piece(struct gpu_launch *launch, struct gpu_stream *stream,
                                 struct gpu_job *job)
{
    const struct gpu_pass *pass = job->pass;
    size_t weight = weigh(pass);
    size_t longest = size_round_up(launch->most_work / weight, GPU_CUT_LENGTH);
    struct gpu_piece piece = {
        pass, job->launched_length, size_min(job->length - job->launched_length, longest),
        launch->addresses + launch->address_count,
        .findings = pass->reduction_count || pass->check_count ? &job->program->findings : NULL};
    for (size_t number = 0; number < pass->place_count; number++) {
        enum gpu_status status = reach_place(launch, stream, job, number, &piece);
        if (status)
            return status;
    }
    launch->pieces[launch->piece_count++] = piece;
    launch->address_count += pass->place_count;
    launch->host_bytes += piece.host_places
                              ? piece.length * pass->place_bytes[__builtin_ctzll(piece.host_places)]
                              : 0;
    launch->work += piece.length * weight;
    job->launched_length += piece.length;
    return GPU_OK;
}

static enum gpu_status begin_routine(const struct gpu_launch *launch, struct gpu_stream *stream,
                                     struct gpu_job *job)
{
    struct gpu_program *program = job->program;
    struct gpu_routine *routine = &program->routine;
    void *addresses[GPU_ROUTINE_VECTOR + 1] = {0};
    enum gpu_status status =
        launch->backend->measure(stream, routine, &program->needs, &job->error);
    if (!status)
        status = gpu_program_reserve_scratch(program, &job->error);
    if (!status)
        status = allocate(launch, stream, program->scratch, &job->error);
    for (size_t number = 0; number < job->pass->place_count && !status; number++) {
        status = allocate(launch, stream, job->places[number].vector, &job->error);
        addresses[number] = job->places[number].vector->d_data;
    }
    routine->d_output = addresses[GPU_ROUTINE_OUTPUT];
    routine->d_input = addresses[GPU_ROUTINE_INPUT];
    routine->d_vector = addresses[GPU_ROUTINE_VECTOR];
    routine->d_scratch = status ? NULL : program->scratch->d_data;
    return status;
}

/* Each turn stands for an equal part of the job's length. */
static enum gpu_status add_turn(struct gpu_launch *launch, struct gpu_stream *stream,
                                struct gpu_job *job)
{
    struct gpu_program *program = job->program;
    enum gpu_status status = program->turns_begun ? GPU_OK : begin_routine(launch, stream, job);
    if (status)
        return status;
    size_t part = job->length / program->needs.turns;
    launch->turns[launch->turn_count++] = program;
    launch->work += part * gpu_pass_cost(job->pass);
    job->launched_length =
        ++program->turns_begun == program->needs.turns ? job->length : job->launched_length + part;
    return GPU_OK;
}

void gpu_launch_add(struct gpu_launch *launch, struct gpu_stream *stream, struct gpu_job *job)
{
    size_t first = job->launched_length;
    if (job->pass->routine && !job->status && job->length > 0)
        job->status = add_turn(launch, stream, job);
    while (!job->pass->routine && !job->status && job->launched_length < job->length &&
           has_room_for_piece(launch))
        job->status = add_piece(launch, stream, job);
    launch->lengths[launch->job_count] = job->launched_length - first;
    launch->jobs[launch->job_count++] = job;
}

enum gpu_status gpu_launch_run(const struct gpu_launch *launch, struct gpu_stream *stream,
                               struct gpu_error *error)
{
    const struct gpu_backend *backend = launch->backend;
    enum gpu_status status =
        launch->piece_count ? backend->sweep(stream, launch->pieces, launch->piece_count, error)
                            : GPU_OK;
    for (size_t index = 0; index < launch->turn_count && !status; index++)
        status = backend->take_turn(stream, &launch->turns[index]->routine,
                                    launch->turns[index]->turns_begun - 1, error);
    return status;
}

bool gpu_launch_may_run_on(const struct gpu_launch *launch)
{
    const struct gpu_job *job = launch->jobs[0];
    return launch->job_count == 1 && !job->status && job->launched_length == job->length &&
           job->program && gpu_program_has_later_stage(job->program) && has_room_for_piece(launch);
}

void gpu_launch_run_on(struct gpu_launch *launch, struct gpu_stream *stream)
{
    launch->job_count = launch->piece_count = launch->turn_count = launch->address_count = 0;
    launch->work += launch->most_work / STAGES_PER_LAUNCH;
    gpu_launch_add(launch, stream, launch->jobs[0]);
}

bool gpu_launch_continue(struct gpu_job *job)
{
    if (job->status || job->launched_length < job->length)
        return !job->status;
    if (!job->program || !gpu_program_has_later_stage(job->program))
        return false;
    job->status = gpu_program_advance(job->program, &job->error);
    job->length = job->program->length;
    job->launched_length = 0;
    return !job->status;
}
