#include "api/jobs/upload.h"

#include "api/formats/fortran.h"
#include "api/formats/json/rounding.h"
#include "api/formats/json/vectors.h"
#include "api/formats/npy_header.h"
#include "api/jobs/result_memory.h"
#include "api/jobs/store.h"
#include "api/jobs/upload_stream.h"
#include "api/resources/vectors.h"
#include "base/text.h"

struct upload {
    struct api_job job;
    struct api_upload_stream stream; /* for raw and .npy */

    /* Of a body with no type, until they show what it is. */
    char first_bytes[8];
    size_t first_count;
};
_Static_assert(sizeof(struct upload) <= API_JOB_STATE_BYTES, "it fits the exchange's state");

static bool is_json(const struct api_job *job)
{
    return job->options.request_format == API_FORMAT_JSON;
}

static enum api_status prepare(struct upload *upload)
{
    struct api_exchange *exchange = upload->job.exchange;
    return is_json(&upload->job)
               ? api_body_init(&exchange->body, &exchange->service->memory, &exchange->request,
                               &exchange->problem)
               : api_upload_stream_init(&upload->stream, &upload->job, &exchange->problem);
}

static enum api_status take(struct upload *upload, const char *data, size_t *bytes)
{
    struct api_exchange *exchange = upload->job.exchange;
    return is_json(&upload->job)
               ? api_body_append(&exchange->body, data, *bytes, &exchange->problem)
               : api_upload_stream_receive(&upload->stream, data, bytes, &exchange->problem);
}

static enum api_status sniff(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    struct upload *upload = CONTAINER_OF(job, struct upload, job);
    if (!job->options.is_untyped)
        return API_OK;
    job->options.is_untyped = false;
    if (api_npy_has_magic(upload->first_bytes, upload->first_count))
        job->options.request_format = API_FORMAT_NPY;
    enum api_status status = prepare(upload);
    return status ? status : take(upload, upload->first_bytes, &upload->first_count);
}

enum api_status api_upload_receive(struct api_exchange *exchange, const char *data, size_t *bytes)
{
    struct upload *upload = exchange->state;
    if (!upload->job.options.is_untyped)
        return take(upload, data, bytes);
    *bytes = size_min(*bytes, sizeof upload->first_bytes - upload->first_count);
    memcpy(upload->first_bytes + upload->first_count, data, *bytes);
    upload->first_count += *bytes;
    return upload->first_count < sizeof upload->first_bytes
               ? API_OK
               : sniff(&upload->job, &exchange->problem);
}

static enum api_status warn_of_rounding(struct api_job *job, struct api_problem *problem)
{
    const struct api_operands *operands = &job->operands;
    size_t count = 0;
    const char *digits =
        operands->has_dtype || operands->dtype != GPU_FLOAT64
            ? NULL
            : api_json_find_rounded(job->exchange->body.buffer.data,
                                    (double *)operands->buffer.data, operands->length, &count);
    if (!digits ||
        asprintf(
            &job->warning,
            "%.*s was rounded, since the default dtype is float64. To keep every digit of "
            "whole numbers, add ?dtype=int64 to the URL, or ?dtype=uint64 for those from 2^63.",
            (int)count, digits) >= 0)
        return API_OK;
    job->warning = NULL;
    return api_fail_allocation(problem);
}

static enum api_status decode_json(struct api_job *job, struct api_problem *problem)
{
    struct api_body *body = &job->exchange->body;
    if (!is_json(job))
        return API_OK;
    enum api_status status = api_json_read_vector(body->buffer.data, body->bytes, job->stored_name,
                                                  &job->codec, &job->operands, problem);
    if (!status)
        status = warn_of_rounding(job, problem);
    api_body_fini(body);
    return status ? status : api_result_make_room(job, problem);
}

static enum api_status finish_stream(struct api_job *job, struct api_problem *problem)
{
    return is_json(job)
               ? API_OK
               : api_upload_stream_finish(&CONTAINER_OF(job, struct upload, job)->stream, problem);
}

static bool is_in_fortran_order(const struct api_job *job)
{
    return job->operands.shape.fortran_order;
}

static enum api_status flatten(struct api_job *job, struct api_problem *problem)
{
    struct api_operands *operands = &job->operands;
    if (!is_in_fortran_order(job))
        return API_OK;
    gpu_buffer_release(&job->inputs);
    job->inputs = operands->buffer;
    operands->buffer = (struct gpu_buffer){0};
    enum api_status status = api_memory_take(job->codec.memory, api_operands_vector_bytes(operands),
                                             job->inputs.bytes, &operands->buffer, problem);
    if (!status)
        api_fortran_flatten(operands->buffer.data, job->inputs.data, &operands->shape,
                            gpu_dtype_bytes(operands->dtype));
    gpu_buffer_release(&job->inputs);
    return status;
}

/* For a vector that is whole on the host, and so has not been streamed. */
static enum api_status send_operand(struct api_job *job, struct api_problem *problem)
{
    if (!job->operands.buffer.data)
        return API_OK;
    if (!job->work.submitted_ns) {
        job->places[1].buffer = &job->operands.buffer;
        gpu_job_set_copy(&job->work, api_operands_vector_bytes(&job->operands));
    }
    return api_job_run(job, problem);
}

static enum api_status publish(struct api_job *job, struct api_problem *problem)
{
    bool is_new_name = false;
    gpu_buffer_release(&job->operands.buffer);
    gpu_buffer_release(&job->inputs);
    enum api_status status = api_store_result(job, &is_new_name, problem);
    job->exchange->reply.status = is_new_name ? 201 : 200;
    return status;
}

static const struct api_job_action ACTIONS[] = {
    {.run = api_store_take_order},
    {.run = sniff},
    {decode_json, api_job_is_long_to_decode, "decode"},
    {.run = finish_stream},
    {flatten, is_in_fortran_order, "arrange"},
    {.run = send_operand},
    {.run = api_job_warn_of_format},
    {.run = publish},
    {0},
};

/* A client that waits to be asked for its body is spared sending it. Any write that goes ahead is
 * judged again as it takes effect. */
static enum api_status check_conditions_early(struct api_exchange *exchange)
{
    if (!exchange->request.expects_continue)
        return API_OK;
    uint64_t version = gpu_catalog_version(exchange->service->engine->catalog, exchange->id);
    return api_version_judge(exchange, version) ? api_version_fail(exchange, exchange->id) : API_OK;
}

enum api_status api_upload_begin(struct api_exchange *exchange)
{
    enum api_status status = api_vectors_check_name(exchange->id, "name", &exchange->problem);
    if (!status)
        status = api_job_begin_with_options(exchange, ACTIONS);
    if (!status)
        status = check_conditions_early(exchange);
    if (status)
        return status;
    struct upload *upload = exchange->state;
    TEXT_SET(upload->job.stored_name, "%s", exchange->id);
    return upload->job.options.is_untyped ? API_OK : prepare(upload);
}

void api_upload_end(void *state)
{
    struct upload *upload = state;
    api_upload_stream_fini(&upload->stream);
    api_job_end(&upload->job);
}
