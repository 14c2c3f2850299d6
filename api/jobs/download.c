#include "api/jobs/download.h"

#include <stdlib.h>
#include <string.h>

#include "api/formats/npy_header.h"
#include "api/jobs/encode.h"
#include "api/jobs/report.h"
#include "api/jobs/residents.h"
#include "api/jobs/result_memory.h"
#include "api/resources/vectors.h"

struct download {
    struct api_job job;
    struct gpu_slice_pass pass;
};
_Static_assert(sizeof(struct download) <= API_JOB_STATE_BYTES, "it fits the exchange's state");

/* An empty value counts as none, as in Python's x[::2]. */
enum api_status api_download_read_bound(const struct api_parameter *parameter,
                                        struct gpu_slice *slice, struct api_problem *problem)
{
    static const char *const NAMES[GPU_SLICE_BOUNDS] = {"start", "stop", "step"};
    size_t bound = 0;
    while (bound < GPU_SLICE_BOUNDS && strcmp(parameter->name, NAMES[bound]) != 0)
        bound++;
    if (bound == GPU_SLICE_BOUNDS)
        return api_fail(problem, API_UNKNOWN_FIELD, parameter->name,
                        "The query parameter \"%.60s\" is unknown. A slice takes start, stop and "
                        "step, and Accept chooses the format.",
                        parameter->name);
    if (slice->is_given[bound])
        return api_fail(problem, API_REPEATED_FIELD, parameter->name,
                        "%s appears twice. Send it once.", parameter->name);
    char *end = NULL;
    slice->values[bound] = strtoll(parameter->value, &end, 10);
    slice->is_given[bound] = parameter->value[0] != '\0';
    if (*end || (bound == GPU_SLICE_STEP && slice->is_given[GPU_SLICE_STEP] &&
                 slice->values[GPU_SLICE_STEP] == 0))
        return api_fail(problem, API_INVALID_FIELD, parameter->name,
                        "%s cannot be \"%.40s\". Use a whole number in plain digits%s.",
                        parameter->name, parameter->value,
                        bound == GPU_SLICE_STEP ? ", other than 0" : "");
    return API_OK;
}

static enum api_status find_slice(struct api_job *job, struct api_problem *problem)
{
    const struct api_exchange *exchange = job->exchange;
    struct gpu_slice slice = {0};
    enum api_status status = api_job_options_set_format(&job->options, API_FORMAT_JSON,
                                                        exchange->request.accept, problem);
    for (size_t index = 0; index < exchange->request.parameter_count && !status; index++)
        status = api_download_read_bound(&exchange->request.parameters[index], &slice, problem);
    if (status)
        return status;
    const struct gpu_vector *vector = job->places[1].vector =
        gpu_vector_of(gpu_catalog_find(exchange->service->engine->catalog, exchange->id));
    if (!vector)
        return api_vectors_fail_missing(job->exchange);

    size_t length = gpu_slice_fit(&slice, (int64_t)vector->length);
    gpu_job_set_slice(&job->work, &CONTAINER_OF(job, struct download, job)->pass, vector->dtype,
                      slice.values[GPU_SLICE_START], slice.values[GPU_SLICE_STEP], length);
    job->operands.dtype = vector->dtype;
    job->operands.labels = gpu_labels_retain(vector->labels);
    job->options.device = vector->heap->device;
    api_operands_set_length(&job->operands, length);
    return api_job_options_check_result(&job->options, &job->operands, problem);
}

static enum api_status add_version(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    api_reply_add_header(&job->exchange->reply, "ETag", job->etag.text);
    /* A vector has one ETag in all formats, so a cache could revalidate the wrong one. */
    api_reply_add_header(&job->exchange->reply, "Cache-Control", "no-store");
    return API_OK;
}

/* Only printing JSON would tell its length. */
static enum api_status withhold_body(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    struct api_reply *reply = &job->exchange->reply;
    const struct api_operands *result = &job->operands;
    enum api_format format = job->options.reply_format;
    char header[API_NPY_HEADER_BYTES];
    size_t header_bytes =
        format == API_FORMAT_NPY ? api_npy_header_write(result->dtype, &result->shape, header) : 0;
    reply->withheld_bytes = format == API_FORMAT_JSON
                                ? API_UNKNOWN_BYTES
                                : header_bytes + api_operands_vector_bytes(result);
    if (reply->status == 304)
        return API_OK;
    api_reply_add_header(reply, "Content-Type", API_FORMAT_TYPES[format]);
    api_job_headers_add(&job->headers, job->exchange->service->engine, result, job->options.device,
                        (int64_t[API_STAGES]){0}, reply);
    return API_OK;
}

/* Those of a saved vector were only counted. */
static enum api_status take_labels(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    gpu_labels_release(job->operands.labels);
    job->operands.labels = gpu_labels_retain(job->places[1].vector->labels);
    return API_OK;
}

static const struct api_job_action BODY_ACTIONS[] = {
    API_RESIDENTS_ACTIONS,
    {.run = take_labels},
    {.run = api_result_make_room},
    {.run = api_job_run},
    {api_result_encode, api_result_is_long_to_encode, .trace_name = "encode"},
    {.run = api_result_report},
    {.run = add_version},
    {0},
};

static const struct api_job_action HEAD_ACTIONS[] = {
    {.run = withhold_body},
    {.run = add_version},
    {0},
};

enum api_status api_download_begin(struct api_exchange *exchange)
{
    return api_job_begin(exchange, NULL);
}

static enum api_status choose_actions(struct api_job *job)
{
    struct api_exchange *exchange = job->exchange;
    struct gpu_vector *vector = job->places[1].vector;
    enum api_conditions conditions = api_version_judge(&exchange->request, &vector->entry);
    if (conditions == API_IF_MATCH_FAILS)
        return api_version_fail(exchange, "vector", exchange->id);
    job->etag = api_version_etag(&vector->entry);
    if (conditions == API_IF_NONE_MATCH_FAILS)
        exchange->reply.status = 304;
    bool is_head = strcmp(exchange->request.method, "HEAD") == 0;
    job->next_action = is_head || conditions ? HEAD_ACTIONS : BODY_ACTIONS;
    return is_head ? API_OK : api_uses_add(&job->uses, vector, false, &exchange->problem);
}

enum api_status api_download_answer(struct api_exchange *exchange)
{
    struct api_job *job = exchange->state;
    enum api_status status = job->next_action ? API_OK : find_slice(job, &exchange->problem);
    if (!status && !job->next_action)
        status = choose_actions(job);
    return status ? status : api_job_answer(exchange);
}
