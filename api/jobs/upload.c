#include "api/jobs/upload.h"

#include "api/formats/fortran.h"
#include "api/formats/json/rounding.h"
#include "api/formats/json/vectors.h"
#include "api/formats/npy_header.h"
#include "api/http/media.h"
#include "api/jobs/import.h"
#include "api/jobs/references.h"
#include "api/jobs/result_memory.h"
#include "api/jobs/store.h"
#include "api/jobs/ttl.h"
#include "api/jobs/upload_stream.h"
#include "api/resources/vectors.h"
#include "api/tables/importer.h"
#include "base/text.h"

struct upload {
    struct api_job job;
    struct api_upload_stream stream; /* for raw and .npy */
    struct api_import import;        /* for a file of one column */
    bool is_file;
    const struct api_signature *guessed_format; /* of a file that was not sent as one */

    /* Of a body with no type, until they show what it is. */
    char first_bytes[8];
    size_t first_count;
};
_Static_assert(sizeof(struct upload) <= API_JOB_STATE_BYTES, "it fits the exchange's state");

static bool is_file(const struct api_job *job)
{
    return CONTAINER_OF(job, struct upload, job)->is_file;
}

static bool is_json(const struct api_job *job)
{
    return job->options.request_format == API_FORMAT_JSON && !is_file(job);
}

/* Without the importer, such a body gets the refusal that names its format. */
static bool guess_file(struct upload *upload, const char *start, size_t bytes)
{
    upload->guessed_format = api_signature_find_table(start, bytes);
    upload->is_file =
        upload->guessed_format && api_importer_is_there(upload->job.exchange->service);
    return upload->is_file;
}

/* A raw body with no dtype is refused at its first bytes, unless they are those of a file. */
static enum api_status fall_back_on_file(struct upload *upload, enum api_status status)
{
    struct api_job *job = &upload->job;
    struct api_exchange *exchange = job->exchange;
    if (status != API_MISSING_FIELD ||
        !guess_file(upload, job->inputs.data, upload->stream.filled_bytes))
        return status;
    exchange->problem = (struct api_problem){0};
    job->operands.resembles = NULL;
    status = api_import_open(&upload->import, exchange);
    if (!status)
        status = api_memory_file_append(upload->import.file, job->inputs.data,
                                        upload->stream.filled_bytes, &exchange->problem);
    gpu_buffer_release(&job->inputs);
    return status;
}

static enum api_status prepare(struct upload *upload)
{
    struct api_exchange *exchange = upload->job.exchange;
    if (upload->is_file)
        return api_import_open(&upload->import, exchange);
    return is_json(&upload->job)
               ? api_body_init(&exchange->body, &exchange->service->memory, &exchange->request,
                               &exchange->problem)
               : api_upload_stream_init(&upload->stream, &upload->job, &exchange->problem);
}

static enum api_status take(struct upload *upload, const char *data, size_t *bytes)
{
    struct api_exchange *exchange = upload->job.exchange;
    if (upload->is_file)
        return api_memory_file_append(upload->import.file, data, *bytes, &exchange->problem);
    return is_json(&upload->job)
               ? api_body_append(&exchange->body, data, *bytes, &exchange->problem)
               : fall_back_on_file(upload, api_upload_stream_receive(&upload->stream, data, bytes,
                                                                     &exchange->problem));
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
    else
        guess_file(upload, upload->first_bytes, upload->first_count);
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
    if (!is_json(job) ||
        guess_file(CONTAINER_OF(job, struct upload, job), body->buffer.data, body->bytes))
        return API_OK;
    enum api_status status = api_json_read_vector(body->buffer.data, body->bytes, job->stored_name,
                                                  &job->codec, &job->operands, problem);
    if (!status)
        status = warn_of_rounding(job, problem);
    api_body_fini(body);
    /* A copy makes each bool 0 or 1. */
    if (!status)
        status = api_references_load(job, job->operands.dtype == GPU_BOOL, problem);
    return status ? status : api_result_make_room(job, problem);
}

static enum api_status finish_stream(struct api_job *job, struct api_problem *problem)
{
    struct upload *upload = CONTAINER_OF(job, struct upload, job);
    return is_json(job) || is_file(job)
               ? API_OK
               : fall_back_on_file(upload, api_upload_stream_finish(&upload->stream, problem));
}

static struct base_task_runner *find_import_runner(const struct api_job *job)
{
    return is_file(job) ? api_job_find_importers(job) : NULL;
}

/* Text is told from JSON only once it has all come, and so is still in the exchange's body. */
static enum api_status move_body_to_file(struct upload *upload, struct api_problem *problem)
{
    struct api_exchange *exchange = upload->job.exchange;
    enum api_status status =
        api_memory_file_create(exchange->service, &upload->import.file, problem);
    if (!status)
        status =
            api_memory_check_fits(&exchange->service->memory, 2 * exchange->body.bytes, problem);
    if (!status)
        status = api_memory_file_append(upload->import.file, exchange->body.buffer.data,
                                        exchange->body.bytes, problem);
    api_body_fini(&exchange->body);
    return status;
}

static enum api_status import_file(struct api_job *job, struct api_problem *problem)
{
    struct upload *upload = CONTAINER_OF(job, struct upload, job);
    if (!upload->is_file)
        return API_OK;
    enum api_status status = upload->import.file ? API_OK : move_body_to_file(upload, problem);
    if (!status)
        status = api_import_vector(&upload->import, job);
    if (!status)
        job->places[GPU_RESULT_PLACE].vector = gpu_vector_retain(job->new_table->columns[0].vector);
    if (upload->guessed_format && (status == API_INVALID_FILE || status == API_UNUSABLE_FILE)) {
        struct api_problem cause = *problem;
        TEXT_SET(problem->detail, "The body starts like %s. %s", upload->guessed_format->name,
                 cause.detail);
    }
    return status;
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
    const struct api_reference *reference = job->operands.references;
    if (!job->operands.buffer.data && !reference)
        return API_OK;
    if (!job->work.submitted_ns) {
        job->places[1].buffer = reference ? &reference->elements.buffer : &job->operands.buffer;
        gpu_job_set_copy(&job->work, api_operands_vector_bytes(&job->operands));
    }
    return api_references_run(job, problem);
}

static enum api_status publish(struct api_job *job, struct api_problem *problem)
{
    gpu_buffer_release(&job->operands.buffer);
    gpu_buffer_release(&job->inputs);
    return api_store(job, problem);
}

static const struct api_job_action ACTIONS[] = {
    {.run = api_store_take_order},
    {.run = sniff},
    {decode_json, api_job_is_long_to_decode, .trace_name = "decode"},
    {.run = finish_stream},
    {import_file, .find_runner = find_import_runner},
    {flatten, is_in_fortran_order, .trace_name = "arrange"},
    API_REFERENCES_COPY_ACTION,
    {.run = send_operand},
    {.run = api_job_warn_of_format},
    {.run = publish},
    {0},
};

static bool is_type_of_file(const char *content_type)
{
    /* The last is what browsers on Windows call a CSV file. */
    static const char *const TYPES[] = {"text/csv",
                                        "text/tab-separated-values",
                                        "application/vnd.apache.parquet",
                                        "application/x-parquet",
                                        "application/vnd.apache.arrow.file",
                                        API_TYPE_ARROW,
                                        "application/jsonl",
                                        "application/x-ndjson",
                                        "application/gzip",
                                        "application/x-gzip",
                                        "application/zstd",
                                        "application/zip",
                                        "application/x-zip-compressed",
                                        "application/vnd.ms-excel"};
    for (size_t index = 0; content_type && index < COUNT_OF(TYPES); index++) {
        if (api_media_is(content_type, TYPES[index]))
            return true;
    }
    return false;
}

static enum api_status read_options(struct upload *upload, struct api_problem *problem)
{
    struct api_job *job = &upload->job;
    struct api_request request = job->exchange->request;
    enum api_status status = api_import_take_options(&upload->import, &request, problem);
    if (!status)
        status = api_ttl_take_from_query(job, &request, problem);
    upload->is_file = upload->import.options || is_type_of_file(request.content_type);
    if (upload->is_file)
        request.content_type = API_TYPE_JSON;
    return status ? status
                  : api_job_options_init(&job->options, &request, job->exchange->service->engine,
                                         &job->operands, problem);
}

enum api_status api_upload_begin(struct api_exchange *exchange)
{
    enum api_status status = api_vectors_check_name(exchange->id, "name", &exchange->problem);
    if (!status)
        status = api_job_begin(exchange, ACTIONS);
    if (!status)
        status = read_options(exchange->state, &exchange->problem);
    if (!status)
        status = api_store_check_conditions_early(exchange, exchange->service->engine->catalog);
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
    api_import_fini(&upload->import);
    api_job_end(&upload->job);
}
