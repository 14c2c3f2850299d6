#include "api/resources/vecadd.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/formats/json/job.h"
#include "api/formats/json/result.h"
#include "api/formats/npy.h"
#include "api/formats/npy_header.h"
#include "api/formats/raw.h"
#include "api/http/media.h"
#include "api/resources/health.h"
#include "api/resources/job_headers.h"
#include "api/resources/job_options.h"
#include "gpu/base/trace.h"

/* An HTTP thread does this much itself, about a tenth of a millisecond's work. */
#define SHORT_JSON_BODY_BYTES (64 * KIB)
#define SHORT_MOVE_BYTES (512 * KIB)
enum { SHORT_JSON_RESULT_LENGTH = 2048 };

/* One thread at a time owns it: the connection's, or one of the crew, or the worker. */
struct vecadd {
    struct api_exchange *exchange;
    size_t next_step;
    struct api_task task;
    struct api_codec codec;
    int64_t received_ns;
    struct api_job_options options;
    struct api_operands operands;
    struct api_json_result json_result;
    struct api_job_headers headers;
    char *npy_header;
};

struct step {
    enum api_status (*run)(struct vecadd *vecadd, struct api_problem *problem);
    bool (*is_long)(const struct vecadd *vecadd); /* NULL for never */
    const char *trace_name;                       /* NULL for none */
};

static enum api_status sniff(struct vecadd *vecadd, struct api_problem *problem)
{
    const struct api_exchange *exchange = vecadd->exchange;
    vecadd->received_ns = clock_now_ns();
    if (!vecadd->options.is_untyped ||
        !api_npy_has_magic(exchange->body.buffer.data, exchange->body.bytes))
        return API_OK;
    return api_job_options_set_format(&vecadd->options, API_FORMAT_NPY, exchange->request.accept,
                                      problem);
}

static bool is_long_to_decode(const struct vecadd *vecadd)
{
    return vecadd->options.request_format == API_FORMAT_JSON &&
           vecadd->exchange->body.bytes > SHORT_JSON_BODY_BYTES;
}

static enum api_status decode(struct vecadd *vecadd, struct api_problem *problem)
{
    struct api_body *body = &vecadd->exchange->body;
    struct api_operands *operands = &vecadd->operands;
    if (vecadd->options.request_format == API_FORMAT_JSON) {
        enum api_status status =
            api_json_read_job(body->buffer.data, body->bytes, API_JSON_PIECE_BYTES, &vecadd->codec,
                              operands, problem);
        api_body_fini(body);
        return status;
    }
    /* Binary vectors are added where they arrived. */
    operands->job.buffer = body->buffer;
    body->buffer = (struct gpu_buffer){0};
    return vecadd->options.request_format == API_FORMAT_RAW
               ? api_raw_locate(operands->job.buffer.data, body->bytes, operands, problem)
               : api_npy_locate(operands->job.buffer.data, body->bytes, operands, problem);
}

static enum api_status check_options(struct vecadd *vecadd, struct api_problem *problem)
{
    const struct api_operands *operands = &vecadd->operands;
    if (operands->shape.fortran_order && vecadd->options.reply_format != API_FORMAT_NPY)
        return api_fail(problem, API_INVALID_FIELD, "a",
                        "a and b are in Fortran order, and JSON and raw replies are in C order. "
                        "Save them through numpy.ascontiguousarray, or accept " API_TYPE_NPY ".");
    if (!operands->device[0])
        return API_OK;
    return api_job_options_name_device(&vecadd->options, vecadd->exchange->service->engine,
                                       operands->device, problem);
}

static enum api_status check_reply_fits(struct vecadd *vecadd, struct api_problem *problem)
{
    const struct gpu_job *job = &vecadd->operands.job;
    if (vecadd->options.reply_format != API_FORMAT_JSON)
        return API_OK;
    return api_memory_check_fits(vecadd->codec.memory,
                                 job->buffer.bytes + api_json_result_bytes(job), problem);
}

static bool is_long_to_arrange(const struct vecadd *vecadd)
{
    return !api_operands_are_arranged(&vecadd->operands) &&
           gpu_job_vector_bytes(&vecadd->operands.job) > SHORT_MOVE_BYTES;
}

static enum api_status arrange(struct vecadd *vecadd, struct api_problem *problem)
{
    (void)problem;
    api_operands_arrange(&vecadd->operands);
    return API_OK;
}

static enum api_status submit(struct vecadd *vecadd, struct api_problem *problem)
{
    struct gpu_error error;
    enum gpu_status status = gpu_engine_submit(
        vecadd->exchange->service->engine, vecadd->options.device, &vecadd->operands.job, &error);
    return status ? api_check_gpu(status, &error, problem) : API_PENDING;
}

static enum api_status check_outcome(struct vecadd *vecadd, struct api_problem *problem)
{
    return api_check_gpu(vecadd->operands.job.status, &vecadd->operands.job.error, problem);
}

static bool is_long_to_encode(const struct vecadd *vecadd)
{
    return vecadd->options.reply_format == API_FORMAT_JSON &&
           vecadd->operands.job.length > SHORT_JSON_RESULT_LENGTH;
}

static enum api_status encode_json(struct vecadd *vecadd, struct api_problem *problem)
{
    const struct gpu_engine *engine = vecadd->exchange->service->engine;
    struct gpu_job *job = &vecadd->operands.job;
    char device[24] = "null";
    if (!gpu_engine_is_cpu(engine))
        snprintf(device, sizeof device, "%d", job->device);
    enum api_status status = api_json_result_init(
        &vecadd->json_result, job, engine->options.backend->name, device, &vecadd->codec, problem);
    gpu_buffer_release(&job->buffer);
    if (!status) {
        vecadd->exchange->reply.parts = vecadd->json_result.parts;
        vecadd->exchange->reply.part_count = vecadd->json_result.part_count;
    }
    return status;
}

static enum api_status encode(struct vecadd *vecadd, struct api_problem *problem)
{
    const struct gpu_job *job = &vecadd->operands.job;
    struct api_reply *reply = &vecadd->exchange->reply;
    if (vecadd->options.reply_format == API_FORMAT_JSON)
        return encode_json(vecadd, problem);
    if (vecadd->options.reply_format == API_FORMAT_NPY) {
        vecadd->npy_header = malloc(API_NPY_HEADER_BYTES);
        if (!vecadd->npy_header)
            return api_fail_allocation(problem);
        api_reply_add_part(
            reply, vecadd->npy_header,
            api_npy_header_write(job->dtype, &vecadd->operands.shape, vecadd->npy_header));
    }
    api_reply_add_part(reply, job->buffer.data + job->a_offset, gpu_job_vector_bytes(job));
    return API_OK;
}

static enum api_status report(struct vecadd *vecadd, struct api_problem *problem)
{
    (void)problem;
    struct api_exchange *exchange = vecadd->exchange;
    const struct gpu_job *job = &vecadd->operands.job;
    const int64_t stage_ns[API_STAGES] = {
        [API_STAGE_DECODE] = job->submitted_ns - vecadd->received_ns,
        [API_STAGE_QUEUE] = job->started_ns - job->submitted_ns,
        [API_STAGE_RUN] = job->finished_ns - job->started_ns,
        [API_STAGE_ENCODE] = clock_now_ns() - job->finished_ns,
    };
    api_tally_add_job(&exchange->desk->tally, job->length, stage_ns);
    api_reply_add_header(&exchange->reply, "Content-Type",
                         API_FORMAT_TYPES[vecadd->options.reply_format]);
    api_job_headers_add(&vecadd->headers, exchange->service->engine, job, stage_ns,
                        &exchange->reply);
    return API_OK;
}

static const struct step STEPS[] = {
    {.run = sniff},
    {decode, is_long_to_decode, "decode"},
    {.run = check_options},
    {.run = check_reply_fits},
    {arrange, is_long_to_arrange, "arrange"},
    {.run = submit},
    {.run = check_outcome},
    {encode, is_long_to_encode, "encode"},
    {.run = report},
};

static enum api_status run_next_step(struct vecadd *vecadd)
{
    const struct step *step = &STEPS[vecadd->next_step++];
    uint64_t range = step->trace_name ? gpu_trace_begin(step->trace_name) : 0;
    enum api_status status = step->run(vecadd, &vecadd->exchange->problem);
    if (step->trace_name)
        gpu_trace_end(range);
    return status;
}

/* A failure reaches the connection's thread through the exchange's problem. */
static void run_on_crew(void *context, size_t step)
{
    (void)step;
    struct vecadd *vecadd = context;
    run_next_step(vecadd);
    gpu_mailbox_post(vecadd->operands.job.reply_to, &vecadd->operands.job.letter);
}

static void on_handed_back(struct gpu_letter *letter)
{
    struct api_exchange *exchange =
        CONTAINER_OF(letter, struct vecadd, operands.job.letter)->exchange;
    exchange->wake(exchange);
}

enum api_status api_vecadd_answer(struct api_exchange *exchange)
{
    struct vecadd *vecadd = exchange->state;
    enum api_status status = API_OK;
    while (!status && vecadd->next_step < COUNT_OF(STEPS)) {
        const struct step *step = &STEPS[vecadd->next_step];
        if (step->is_long && step->is_long(vecadd)) {
            vecadd->codec.crew = exchange->service->crew;
            vecadd->task = (struct api_task){.run = run_on_crew, .context = vecadd, .steps = 1};
            api_crew_post(exchange->service->crew, &vecadd->task);
            return API_PENDING;
        }
        vecadd->codec.crew = NULL;
        status = run_next_step(vecadd);
    }
    return status;
}

enum api_status api_vecadd_begin(struct api_exchange *exchange)
{
    struct api_service *service = exchange->service;
    struct vecadd *vecadd = calloc(1, sizeof *vecadd);
    if (!vecadd)
        return api_fail_allocation(&exchange->problem);
    exchange->state = vecadd;
    vecadd->exchange = exchange;
    vecadd->codec.memory = &service->memory;
    vecadd->operands.job.letter.open = on_handed_back;
    vecadd->operands.job.reply_to = exchange->mailbox;

    enum api_status status = api_health_check_accepting(exchange);
    if (!status)
        status = api_job_options_init(&vecadd->options, &exchange->request, service->engine,
                                      &vecadd->operands, &exchange->problem);
    if (!status)
        status = api_body_init(&exchange->body, &service->memory, &exchange->request,
                               &exchange->problem);
    return status;
}

void api_vecadd_end(void *state)
{
    struct vecadd *vecadd = state;
    gpu_buffer_release(&vecadd->operands.job.buffer);
    api_json_result_fini(&vecadd->json_result);
    free(vecadd->npy_header);
    free(vecadd);
}
