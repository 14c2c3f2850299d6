#include "api/jobs/vecadd.h"

#include "api/formats/fortran.h"
#include "api/formats/json/vectors.h"
#include "api/formats/npy.h"
#include "api/formats/raw.h"
#include "api/jobs/encode.h"
#include "api/jobs/program.h"
#include "api/jobs/references.h"
#include "api/jobs/report.h"
#include "api/jobs/result_memory.h"
#include "api/jobs/results.h"

/* An HTTP thread moves this much itself, about a tenth of a millisecond's work. */
#define SHORT_MOVE_BYTES (512 * KIB)
enum { SHORT_FLATTENING_LENGTH = 16384 };

struct vecadd {
    struct api_job job;
    bool is_in_place; /* or else the sum is a program's result */
    size_t rank;      /* of the sum */
};
_Static_assert(sizeof(struct vecadd) <= API_JOB_STATE_BYTES, "it fits the exchange's state");

static enum api_status sniff(struct api_job *job, struct api_problem *problem)
{
    const struct api_exchange *exchange = job->exchange;
    if (!job->options.is_untyped ||
        !api_npy_has_magic(exchange->body.buffer.data, exchange->body.bytes))
        return API_OK;
    return api_job_options_set_format(&job->options, API_FORMAT_NPY, exchange->request.accept,
                                      problem);
}

static enum api_status decode(struct api_job *job, struct api_problem *problem)
{
    struct api_body *body = &job->exchange->body;
    struct api_operands *operands = &job->operands;
    if (job->options.request_format == API_FORMAT_JSON) {
        enum api_status status = api_json_read_pair(
            body->buffer.data, body->bytes, API_JSON_PIECE_BYTES, &job->codec, operands, problem);
        api_body_fini(body);
        return status ? status : api_references_load(job, false, problem);
    }
    /* Binary vectors are added where they arrived. */
    operands->buffer = body->buffer;
    body->buffer = (struct gpu_buffer){0};
    return job->options.request_format == API_FORMAT_RAW
               ? api_raw_locate(operands->buffer.data, body->bytes, operands, problem)
               : api_npy_locate(operands->buffer.data, body->bytes, operands, problem);
}

/* A program would refuse these too, but with advice that suits only /compute. */
static enum api_status check_separate_sum(struct api_job *job, struct api_problem *problem)
{
    struct api_operands *sum = &job->operands;
    if (sum->dtype == GPU_BOOL)
        sum->dtype = GPU_INT64;
    size_t text_bytes =
        job->options.reply_format == API_FORMAT_JSON ? api_json_result_bytes(sum) : 0;
    size_t bytes = api_operands_vector_bytes(sum) + size_max(sum->buffer.bytes, text_bytes);
    if (bytes <= job->codec.memory->max_memory_bytes)
        return api_job_options_check_dtype(&job->options, sum->dtype, problem);
    return api_fail(problem, API_JOB_TOO_LARGE, NULL,
                    "With its %s sum the job needs %zu bytes, and max-memory allows %zu. Send the "
                    "vectors in parts, or start gpuserve with a larger --max-memory.",
                    gpu_dtype_name(sum->dtype), bytes, job->codec.memory->max_memory_bytes);
}

static enum api_status choose_path(struct api_job *job, struct api_problem *problem)
{
    const struct api_operands *operands = &job->operands;
    struct vecadd *vecadd = CONTAINER_OF(job, struct vecadd, job);
    vecadd->rank = operands->shape.rank;
    if (operands->into) {
        job->options.reply_format = API_FORMAT_JSON;
        return API_OK;
    }
    vecadd->is_in_place = !operands->references && operands->a.dtype == operands->b.dtype &&
                          operands->a.length == operands->b.length &&
                          gpu_dtype_is_original(operands->dtype);
    return vecadd->is_in_place ? api_result_check_fits(job, problem)
                               : check_separate_sum(job, problem);
}

static bool is_in_place(const struct api_job *job)
{
    return ((const struct vecadd *)job)->is_in_place;
}

/* Only a .npy reply can be in Fortran order. */
static bool needs_flattening(const struct api_job *job)
{
    const struct api_operands *operands = &job->operands;
    return (operands->a.is_in_fortran_order || operands->b.is_in_fortran_order) &&
           !(operands->shape.fortran_order && job->options.reply_format == API_FORMAT_NPY);
}

static bool is_long_to_arrange(const struct api_job *job)
{
    const struct api_operands *operands = &job->operands;
    if (needs_flattening(job))
        return operands->length > SHORT_FLATTENING_LENGTH;
    return !api_operands_are_arranged(operands) &&
           api_operands_vector_bytes(operands) > SHORT_MOVE_BYTES;
}

static void set_sum_in_place(struct api_job *job)
{
    struct api_operands *operands = &job->operands;
    job->places[GPU_RESULT_PLACE] = job->places[1] =
        (struct gpu_place){&operands->buffer, NULL, operands->a_offset};
    job->places[2] = (struct gpu_place){&operands->buffer, NULL, operands->b_offset};
    gpu_job_set_add(&job->work, operands->dtype, operands->length);
}

static struct gpu_binding bind_addend(const struct api_job *job, const struct api_addend *addend,
                                      size_t offset)
{
    return (struct gpu_binding){
        .meaning = {.is_vector = true, .dtype = addend->dtype, .length = addend->length},
        .place = addend->reference ? api_reference_place(addend->reference)
                                   : (struct gpu_place){&job->inputs, NULL, offset}};
}

static enum api_status set_program(struct api_job *job, struct api_problem *problem)
{
    struct api_operands *operands = &job->operands;
    job->inputs = operands->buffer;
    operands->buffer = (struct gpu_buffer){0};
    const struct gpu_binding addends[] = {bind_addend(job, &operands->a, operands->a_offset),
                                          bind_addend(job, &operands->b, operands->b_offset)};
    enum api_status status = api_program_add_vectors(job, addends, problem);
    return status ? status : api_program_plan(job, problem);
}

static enum api_status arrange(struct api_job *job, struct api_problem *problem)
{
    enum api_status status =
        needs_flattening(job)
            ? api_fortran_flatten_addends(&job->operands, job->codec.memory, problem)
            : API_OK;
    if (status)
        return status;
    api_operands_arrange(&job->operands);
    if (!is_in_place(job))
        return set_program(job, problem);
    set_sum_in_place(job);
    return API_OK;
}

static enum api_status run(struct api_job *job, struct api_problem *problem)
{
    if (is_in_place(job))
        return api_job_run(job, problem);
    enum api_status status = api_program_run(job, problem);
    /* A program knows only vectors, and two arrays with no axes have a sum with none. */
    if (!status)
        job->operands.shape.rank = CONTAINER_OF(job, struct vecadd, job)->rank;
    return status;
}

static bool is_long_to_encode(const struct api_job *job)
{
    return !job->operands.into && api_result_is_long_to_encode(job);
}

static enum api_status encode(struct api_job *job, struct api_problem *problem)
{
    return (job->operands.into ? api_results_encode : api_result_encode)(job, problem);
}

static const struct api_job_action ACTIONS[] = {
    {.run = sniff},
    {decode, api_job_is_long_to_decode, .trace_name = "decode"},
    {.run = api_job_warn_of_format},
    {.run = api_job_take_device_from_body},
    {.run = choose_path},
    API_REFERENCES_COPY_ACTION,
    {arrange, is_long_to_arrange, .trace_name = "arrange"},
    {.run = run},
    API_REFERENCES_WRITE_ACTION,
    {encode, is_long_to_encode, .trace_name = "encode"},
    {.run = api_result_report},
    {0},
};

enum api_status api_vecadd_begin(struct api_exchange *exchange)
{
    enum api_status status = api_job_begin_with_options(exchange, ACTIONS);
    return status ? status
                  : api_body_init(&exchange->body, &exchange->service->memory, &exchange->request,
                                  &exchange->problem);
}
