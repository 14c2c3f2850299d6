#include "api/jobs/program.h"

#include <string.h>

#include "api/jobs/references.h"
#include "api/jobs/result_memory.h"
#include "gpu/cost.h"
#include "gpu/placement.h"

/* An HTTP thread plans this many terms itself, about a tenth of a millisecond's work, and the
 * terms that a dashboard's charts add to them. */
enum {
    SHORT_PLAN_TERMS = 100,
    SHORT_PLAN_ADDED_TERMS = 150,
    ANALYTIC_TERMS = 15,
    SELECTION_TERMS = 50,
    LABELS_PER_TERM = 64, /* where two categories meet, every label of both is read */
};

enum api_status api_program_add_vectors(struct api_job *job, const struct gpu_binding vectors[2],
                                        struct api_problem *problem)
{
    struct gpu_error error;
    job->program = gpu_program_create();
    if (!job->program)
        return api_fail_allocation(problem);
    enum gpu_status status = gpu_script_add_result(&job->program->script, "", "a + b", &error);
    if (!status)
        status = gpu_program_begin_binding(job->program, &error);
    for (size_t name = 0; name < 2 && !status; name++)
        gpu_program_bind(job->program, name, vectors[name]);
    return api_check_gpu(status, &error, problem);
}

/* The terms that planning may add for this one. */
static size_t count_added_terms(const struct gpu_term *term)
{
    switch (term->operation) {
    case GPU_ISIN: /* one for each element that it looks for */
        return SHORT_PLAN_ADDED_TERMS + 1;
    case GPU_MEDIAN:
    case GPU_NANMEDIAN:
    case GPU_QUANTILE:
    case GPU_NANQUANTILE:
    case GPU_TOPK:
    case GPU_ARGTOPK:
        return SELECTION_TERMS;
    default:
        return gpu_term_is_analytic(term) ? ANALYTIC_TERMS : 0;
    }
}

bool api_program_is_long_to_plan(const struct api_job *job)
{
    const struct gpu_script *script = &job->program->script;
    size_t added_terms = 0;
    for (size_t number = 0; number < script->term_count; number++)
        added_terms += count_added_terms(&script->terms[number]);
    for (size_t name = 0; name < script->name_count; name++) {
        const struct gpu_meaning *meaning = &job->program->meanings[name];
        added_terms += meaning->labels ? meaning->labels->count / LABELS_PER_TERM : 0;
        added_terms += meaning->texts ? meaning->texts->count : 0;
    }
    return script->term_count > SHORT_PLAN_TERMS || added_terms > SHORT_PLAN_ADDED_TERMS;
}

bool api_program_has_lone_result(const struct api_job *job)
{
    return !job->results.is_safetensors &&
           !gpu_part_name(gpu_script_result(&job->program->script, 0))[0];
}

static bool wants_keys(const struct api_job *job)
{
    return !job->stored_name[0] &&
           (job->options.reply_format == API_FORMAT_JSON || !api_program_has_lone_result(job));
}

bool api_program_has_lone_keys(const struct api_job *job)
{
    return job->program->plan.key_buffers && gpu_program_result(job->program, 0).key_count > 0;
}

static void describe_lone_result(struct api_job *job)
{
    struct gpu_result result = gpu_program_result(job->program, 0);
    struct api_operands *operands = &job->operands;
    operands->dtype = result.dtype;
    operands->length = result.length;
    operands->is_scalar = result.is_scalar;
    if (!operands->labels)
        operands->labels = gpu_labels_retain(result.labels);
    operands->a_offset = 0;
}

static enum api_status check_lone_result(struct api_job *job, struct api_problem *problem)
{
    describe_lone_result(job);
    if (job->operands.into)
        return api_references_aim_result(job, problem);
    if (job->stored_name[0] && job->operands.is_scalar)
        return api_fail(problem, API_INVALID_FIELD, "store",
                        "The result is one number, and only a vector can be stored. Leave store "
                        "out, and send the number in the next job's inputs.");
    if (job->stored_name[0])
        return API_OK;
    enum api_status status = api_job_options_check_result(&job->options, &job->operands, problem);
    return status ? status : api_result_check_reply_fits(job, problem);
}

/* Lengths that are not known yet are checked again after the run. */
static enum api_status check_columns(const struct gpu_program *program, bool has_run,
                                     struct api_problem *problem)
{
    struct gpu_result first = gpu_program_result(program, 0);
    for (size_t index = 0; index < gpu_program_result_count(program); index++) {
        struct gpu_result result = gpu_program_result(program, index);
        const char *field = gpu_script_result(&program->script, index)->field;
        if (result.is_scalar)
            return api_fail(problem, API_INVALID_FIELD, field,
                            "%s is one value, and a table's columns are vectors. Leave it out, or "
                            "leave store out.",
                            result.name);
        if (result.length != first.length && (has_run || (result.length && first.length)))
            return api_fail(
                problem, API_LENGTH_MISMATCH, field,
                "%s has %zu elements and %s has %zu. A table's columns have one length.",
                first.name, first.length, result.name, result.length);
    }
    return API_OK;
}

/* Only the device's own memory is in play, so the reply will be quick and short. */
static bool is_at_gpu_speed(const struct api_job *job)
{
    return !gpu_engine_is_cpu(job->exchange->service->engine) && job->inputs.bytes == 0 &&
           job->program->reply_bytes <= GPU_SMALL_VECTOR_BYTES && !gpu_cost_is_small(&job->work);
}

enum api_status api_program_plan(struct api_job *job, struct api_problem *problem)
{
    struct gpu_program *program = job->program;
    const struct api_memory *memory = job->codec.memory;
    struct gpu_heap *heap = gpu_engine_heap(job->exchange->service->engine, job->options.device);
    struct gpu_program_memory own = {
        heap, memory->pool, memory->max_memory_bytes - api_references_count_input_bytes(job),
        job->stored_name[0] != '\0', wants_keys(job)};
    struct gpu_error error;
    enum api_status status =
        api_check_gpu(gpu_program_plan(program, job->default_dtype, own, &error), &error, problem);
    if (!status && api_program_has_lone_result(job))
        status = check_lone_result(job, problem);
    else if (!status && job->stored_name[0])
        status = check_columns(program, false, problem);
    if (!status && gpu_program_uses_heap(program))
        api_room_enter(&job->room, job->exchange);
    if (!status)
        status = api_check_gpu(gpu_program_start(program, &error), &error, problem);
    if (status)
        return status;
    gpu_job_set_program(&job->work, program);
    if (gpu_program_uses_heap(program)) {
        job->options.device = heap->device;
        job->exchange->holds_vectors = true;
    }
    job->exchange->is_at_gpu_speed = is_at_gpu_speed(job);
    return API_OK;
}

static enum api_status take_lone_result(struct api_job *job, struct api_problem *problem)
{
    struct api_operands *operands = &job->operands;
    describe_lone_result(job);
    if (operands->into || api_program_has_lone_keys(job))
        return API_OK;
    if (operands->is_scalar) {
        size_t bytes = api_operands_vector_bytes(operands);
        enum api_status status =
            api_memory_take(job->codec.memory, bytes, 0, &operands->buffer, problem);
        if (!status)
            memcpy(operands->buffer.data, gpu_program_result(job->program, 0).data, bytes);
        return status;
    }
    if (operands->shape.rank == 0)
        api_operands_set_length(operands, operands->length);
    if (job->stored_name[0]) {
        struct gpu_error error;
        return api_check_gpu(gpu_program_share_stored(
                                 job->program, 0, &job->places[GPU_RESULT_PLACE].vector, &error),
                             &error, problem);
    }
    operands->buffer = gpu_program_take_reply(job->program);
    return api_result_check_reply_fits(job, problem);
}

static enum api_status take_table(struct api_job *job, struct api_problem *problem)
{
    struct gpu_program *program = job->program;
    enum api_status status = check_columns(program, true, problem);
    if (status)
        return status;
    struct gpu_table *table = job->new_table =
        gpu_table_create(program->memory.heap, gpu_program_result(program, 0).length,
                         gpu_program_result_count(program));
    if (!table)
        return api_fail_allocation(problem);
    for (size_t index = 0; index < table->column_count && !status; index++) {
        struct gpu_column *column = &table->columns[index];
        struct gpu_error error;
        column->name = strdup(gpu_program_result(program, index).name);
        status =
            column->name
                ? api_check_gpu(gpu_program_share_stored(program, index, &column->vector, &error),
                                &error, problem)
                : api_fail_allocation(problem);
    }
    if (status || gpu_table_index_names(table))
        return status;
    return api_fail(problem, API_REPEATED_FIELD, "expr", "Two columns have the same name.");
}

enum api_status api_program_run(struct api_job *job, struct api_problem *problem)
{
    struct gpu_error error;
    enum api_status status = api_references_run(job, problem);
    if (!status)
        status = api_check_gpu(gpu_program_advance(job->program, &error), &error, problem);
    if (status)
        return status;
    if (api_program_has_lone_result(job))
        return take_lone_result(job, problem);
    return job->stored_name[0] ? take_table(job, problem) : API_OK;
}
