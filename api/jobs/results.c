#include "api/jobs/results.h"

#include <stdlib.h>

#include "api/http/media.h"
#include "api/jobs/encode.h"

enum api_status api_results_choose_format(struct api_job *job, struct api_problem *problem)
{
    static const char *const OFFERS[] = {API_TYPE_JSON, API_TYPE_SAFETENSORS};
    int choice = api_media_choose(job->exchange->request.accept, OFFERS, COUNT_OF(OFFERS), 0);
    if (choice < 0)
        return api_fail(problem, API_NOT_ACCEPTABLE, NULL,
                        "Raw bytes and .npy hold one vector, and this job names its results. "
                        "Accept must allow " API_TYPE_JSON " or " API_TYPE_SAFETENSORS ".");
    job->results.is_safetensors = choice == 1;
    return API_OK;
}

static size_t count_bytes(const struct gpu_result *results, size_t count)
{
    size_t bytes = 0;
    for (const struct gpu_result *result = results; result < results + count; result++) {
        bytes += result->length * gpu_dtype_bytes(result->dtype);
        for (size_t key = 0; key < result->key_count; key++)
            bytes += result->keys[key].length * gpu_dtype_bytes(result->keys[key].dtype);
    }
    return bytes;
}

static size_t count_metadata_bytes(const struct gpu_result *results, size_t count)
{
    return api_json_results_bytes(
        &(struct api_json_content){.results = results, .count = count, .is_metadata = true});
}

bool api_results_are_long_to_encode(const struct api_job *job)
{
    size_t printed = 0;
    for (size_t index = 0; index < gpu_program_result_count(job->program); index++) {
        struct gpu_result result = gpu_program_result(job->program, index);
        printed += job->results.is_safetensors || job->operands.into ? 0 : result.length;
        printed += job->results.is_safetensors && result.labels ? result.labels->count : 0;
        for (size_t key = 0; key < result.key_count; key++)
            printed += result.keys[key].length;
    }
    return printed > API_SHORT_JSON_RESULT_LENGTH;
}

static void set_body(struct api_reply *reply, const char *type, const struct iovec *parts,
                     size_t part_count)
{
    api_reply_add_header(reply, "Content-Type", type);
    reply->parts = parts;
    reply->part_count = part_count;
}

static enum api_status encode_json(struct api_job *job, const struct gpu_result *results,
                                   size_t count, struct api_problem *problem)
{
    char device[API_DEVICE_TEXT_BYTES];
    api_result_write_device(job, device);
    const struct api_json_content content = {
        results, count, job->exchange->service->engine->options.backend->name,
        device,  false, job->operands.into != NULL};
    size_t held_bytes =
        job->operands.into ? job->program->reply_bytes : count_bytes(results, count);
    size_t bytes = held_bytes + api_json_results_bytes(&content);
    if (bytes > job->codec.memory->max_memory_bytes)
        return api_fail(problem, API_JOB_TOO_LARGE, NULL,
                        "As JSON the results need %zu bytes, and max-memory allows %zu. With "
                        "Accept: " API_TYPE_SAFETENSORS " they need only %zu. You can also ask for "
                        "fewer elements, or start gpuserve with a larger --max-memory.",
                        bytes, job->codec.memory->max_memory_bytes,
                        held_bytes + count_metadata_bytes(results, count));
    struct api_json_result *json = &job->results.json;
    enum api_status status =
        api_json_results_init(json, &content, held_bytes, &job->codec, problem);
    if (!status)
        set_body(&job->exchange->reply, API_TYPE_JSON, json->parts, json->part_count);
    return status;
}

static enum api_status encode_safetensors(struct api_job *job, const struct gpu_result *results,
                                          size_t count, struct api_problem *problem)
{
    size_t held_bytes = count_bytes(results, count);
    size_t bytes = held_bytes + count_metadata_bytes(results, count);
    if (bytes > job->codec.memory->max_memory_bytes)
        return api_fail(problem, API_JOB_TOO_LARGE, NULL,
                        "With their keys the results need %zu bytes, and max-memory allows %zu. A "
                        "result has no keys if it is stored, or sent as raw bytes or .npy. You can "
                        "also ask for fewer groups, or start gpuserve with a larger --max-memory.",
                        bytes, job->codec.memory->max_memory_bytes);
    struct api_safetensors *file = &job->results.file;
    enum api_status status =
        api_safetensors_init(file, results, count, held_bytes, &job->codec, problem);
    if (!status)
        set_body(&job->exchange->reply, API_TYPE_SAFETENSORS, file->parts, file->part_count);
    return status;
}

enum api_status api_results_encode(struct api_job *job, struct api_problem *problem)
{
    api_job_release_vectors(job);
    size_t count = gpu_program_result_count(job->program);
    struct gpu_result *results = calloc(count, sizeof *results);
    if (!results)
        return api_fail_allocation(problem);
    for (size_t index = 0; index < count; index++)
        results[index] = gpu_program_result(job->program, index);
    enum api_status status = (job->results.is_safetensors ? encode_safetensors : encode_json)(
        job, results, count, problem);
    free(results);
    return status;
}
