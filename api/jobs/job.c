#include "api/jobs/job.h"

#include <stdlib.h>
#include <string.h>

#include "api/data/early_save.h"
#include "api/formats/json/reference.h"
#include "api/resources/health.h"
#include "base/trace.h"
#include "gpu/placement.h"

/* An HTTP thread reads this much itself, about a tenth of a millisecond's work. */
#define SHORT_JSON_BODY_BYTES (64 * KIB)
/* Converting this much takes a few milliseconds. */
#define SHORT_TASK_BYTES MIB

struct api_job_start {
    struct api_job job;
    char body[];
};

bool api_job_is_long_to_decode(const struct api_job *job)
{
    const struct api_body *body = &job->exchange->body;
    return job->options.request_format == API_FORMAT_JSON &&
           (body->bytes > SHORT_JSON_BODY_BYTES ||
            (job->operands.shared && body->buffer.data &&
             api_json_may_have_reference(body->buffer.data, body->bytes)));
}

enum api_status api_job_take_device_from_body(struct api_job *job, struct api_problem *problem)
{
    if (!job->operands.device[0])
        return API_OK;
    return api_job_options_name_device(&job->options, job->exchange->service->engine,
                                       job->operands.device, problem);
}

enum api_status api_job_warn_of_format(struct api_job *job, struct api_problem *problem)
{
    if (!job->operands.resembles)
        return API_OK;
    job->warning = api_signature_warn(job->operands.resembles);
    return job->warning ? API_OK : api_fail_allocation(problem);
}

enum api_status api_job_submit(struct api_job *job, struct api_problem *problem)
{
    struct gpu_error error;
    enum gpu_status status =
        gpu_engine_submit(job->exchange->service->engine, job->options.device, &job->work, &error);
    return status ? api_check_gpu(status, &error, problem) : API_PENDING;
}

void api_job_release_vectors(struct api_job *job)
{
    for (struct gpu_place *place = job->places; place < job->places + COUNT_OF(job->places);
         place++) {
        if (place->vector)
            gpu_vector_release(place->vector);
        place->vector = NULL;
    }
    if (job->program)
        gpu_program_release_vectors(job->program);
    api_uses_end(&job->uses);
    if (job->table)
        gpu_entry_end_use(&job->table->entry);
    if (job->table || job->new_table) {
        gpu_table_release(job->table);
        gpu_table_release(job->new_table);
        job->table = job->new_table = NULL;
    }
    api_room_leave(&job->room, job->must_wait_for_room);
}

enum api_status api_job_run(struct api_job *job, struct api_problem *problem)
{
    if (!job->work.submitted_ns)
        return api_job_submit(job, problem);
    gpu_buffer_release(&job->inputs);
    return api_check_gpu(job->work.status, &job->work.error, problem);
}

static void release_all(struct api_job *job)
{
    api_job_release_vectors(job);
    gpu_buffer_release(&job->operands.buffer);
    gpu_buffer_release(&job->inputs);
    api_json_result_fini(&job->json_result);
    api_results_fini(&job->results);
    gpu_program_destroy(job->program);
    api_early_save_release(job->early_save);
    api_change_fini(&job->change);
    free(job->npy_header);
    free(job->warning);
    free(job->description);
    gpu_labels_release(job->operands.labels);
    api_references_destroy(job->operands.references);
    api_references_destroy(job->operands.into);
}

enum api_status api_job_note_start(struct api_job *job, struct api_problem *problem)
{
    const struct api_body *body = &job->exchange->body;
    if (!job->exchange->service->data || body->bytes > SHORT_JSON_BODY_BYTES || body->bytes == 0)
        return API_OK;
    job->start = malloc(sizeof *job->start + body->bytes);
    if (!job->start)
        return api_fail_allocation(problem);
    job->start->job = *job;
    job->start->job.next_action++;
    memcpy(job->start->body, body->buffer.data, body->bytes);
    return API_OK;
}

static enum api_status go_back_to_start(struct api_job *job, struct api_problem *problem)
{
    struct api_body *body = &job->exchange->body;
    release_all(job);
    struct api_room_ticket room = job->room;
    *job = job->start->job;
    job->room = room;
    job->program = gpu_program_create();
    enum api_status status =
        job->program ? api_memory_take(job->codec.memory, body->bytes, 0, &body->buffer, problem)
                     : api_fail_allocation(problem);
    if (!status)
        memcpy(body->buffer.data, job->start->body, body->bytes);
    job->must_wait_for_room = !status;
    return status;
}

/* For a job that lacks vector memory. Gives API_OK if it is now ready to wait for that. */
static enum api_status prepare_to_wait(struct api_job *job, struct api_problem *problem)
{
    job->room.patience_ends_ns =
        job->received_ns + job->exchange->service->engine->options.timeout_ns / 2;
    bool may_run_again = job->next_action->may_run_again;
    job->must_wait_for_room = problem->may_fit_later && (may_run_again || job->start) &&
                              api_room_had_company(&job->room) &&
                              clock_now_ns() < job->room.patience_ends_ns;
    if (!job->must_wait_for_room)
        return problem->status;
    *problem = (struct api_problem){0};
    if (!may_run_again)
        return go_back_to_start(job, problem);
    api_room_leave(&job->room, true);
    return API_OK;
}

static enum api_status run_next_action(struct api_exchange *exchange)
{
    struct api_job *job = exchange->state;
    const struct api_job_action *action = job->next_action;
    if (api_check_wanted(&exchange->demand, &exchange->problem))
        return exchange->problem.status;
    uint64_t range = action->trace_name ? base_trace_begin(action->trace_name) : 0;
    enum api_status status = action->run(job, &exchange->problem);
    if (action->trace_name)
        base_trace_end(range);
    if (!status)
        job->next_action++;
    return status == API_OUT_OF_VECTOR_MEMORY ? prepare_to_wait(job, &exchange->problem) : status;
}

static void on_run_finished(struct base_message *message)
{
    struct api_exchange *exchange = CONTAINER_OF(message, struct api_job, work.message)->exchange;
    exchange->wake(exchange);
}

static struct base_task_runner *choose_runner(const struct api_job *job)
{
    const struct api_service *service = job->exchange->service;
    size_t bytes = size_max(job->exchange->body.bytes, api_operands_vector_bytes(&job->operands));
    const struct gpu_program *program = job->program;
    bytes = size_max(bytes, program ? program->reply_bytes : 0);
    /* Where two categories meet, planning reads every label of both. */
    bool is_unplanned = program && program->meanings && !job->work.submitted_ns;
    for (size_t name = 0; is_unplanned && name < program->script.name_count; name++)
        bytes = size_max(bytes, gpu_labels_bytes(program->meanings[name].labels));
    return bytes > SHORT_TASK_BYTES ? service->long_tasks : service->short_tasks;
}

struct base_task_runner *api_job_find_importers(const struct api_job *job)
{
    return job->exchange->service->table_workers.importers;
}

static struct base_task_runner *find_runner(const struct api_job *job)
{
    const struct api_job_action *action = job->next_action;
    if (action->is_long)
        return action->is_long(job) ? choose_runner(job) : NULL;
    return action->find_runner ? action->find_runner(job) : NULL;
}

enum api_status api_job_answer(struct api_exchange *exchange)
{
    struct api_job *job = exchange->state;
    enum api_status status = API_OK;
    if (!job->received_ns)
        job->received_ns = clock_now_ns();
    while (!status && job->next_action->run) {
        if (job->must_wait_for_room) {
            job->must_wait_for_room = false;
            return api_room_wait(&job->room);
        }
        job->codec.runner = find_runner(job);
        if (job->codec.runner)
            return api_exchange_post(exchange, job->codec.runner, run_next_action);
        status = run_next_action(exchange);
    }
    return status;
}

enum api_status api_job_begin(struct api_exchange *exchange, const struct api_job_action *actions)
{
    struct api_job *job = exchange->state =
        base_spares_take(&exchange->thread_state->spare_jobs, API_JOB_STATE_BYTES);
    if (!job)
        return api_fail_allocation(&exchange->problem);
    job->exchange = exchange;
    job->next_action = actions;
    job->codec.memory = &exchange->service->memory;
    job->operands.shared = exchange->service->shared;
    job->work.message.handle = on_run_finished;
    job->work.reply_to = exchange->mailbox;
    job->work.places = job->places;
    job->work.demand = &exchange->demand;
    return api_health_check_accepting(exchange);
}

enum api_status api_job_begin_with_options(struct api_exchange *exchange,
                                           const struct api_job_action *actions)
{
    enum api_status status = api_job_begin(exchange, actions);
    struct api_job *job = exchange->state;
    return status
               ? status
               : api_job_options_init(&job->options, &exchange->request, exchange->service->engine,
                                      &job->operands, &exchange->problem);
}

void api_job_end(void *state)
{
    struct api_job *job = state;
    /* It has left without waking another, and will not now come to wait. */
    if (job->must_wait_for_room)
        api_room_wake_next(job->exchange->service->data);
    release_all(job);
    free(job->start);
    base_spares_return(&job->exchange->thread_state->spare_jobs, job, API_JOB_STATE_BYTES);
}
