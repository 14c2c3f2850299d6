#include "api/jobs/result_memory.h"

#include "gpu/placement.h"

static size_t text_bytes(const struct api_job *job)
{
    return job->options.reply_format == API_FORMAT_JSON ? api_json_result_bytes(&job->operands) : 0;
}

enum api_status api_result_check_fits(struct api_job *job, struct api_problem *problem)
{
    return api_memory_check_fits(job->codec.memory, job->operands.buffer.bytes + text_bytes(job),
                                 problem);
}

enum api_status api_result_check_reply_fits(const struct api_job *job, struct api_problem *problem)
{
    size_t bytes =
        api_operands_vector_bytes(&job->operands) + size_max(job->inputs.bytes, text_bytes(job));
    if (bytes <= job->codec.memory->max_memory_bytes)
        return API_OK;
    return api_fail(problem, API_JOB_TOO_LARGE, NULL,
                    "A reply of %zu elements needs %zu bytes, and max-memory allows %zu. %s "
                    "slices with GET /vectors/NAME?start=&stop=.",
                    job->operands.length, bytes, job->codec.memory->max_memory_bytes,
                    job->program ? "Keep it on the device with store, and fetch" : "Fetch");
}

enum api_status api_result_make_room(struct api_job *job, struct api_problem *problem)
{
    struct api_operands *result = &job->operands;
    struct gpu_place *place = &job->places[GPU_RESULT_PLACE];
    if (job->stored_name[0]) {
        struct gpu_error error;
        struct gpu_heap *heap =
            gpu_engine_heap(job->exchange->service->engine, job->options.device);
        job->options.device = heap->device;
        api_room_enter(&job->room, job->exchange);
        return api_check_gpu(
            gpu_vector_create(heap, result->dtype, result->length, &place->vector, &error), &error,
            problem);
    }
    place->buffer = &result->buffer;
    enum api_status status = api_result_check_reply_fits(job, problem);
    return status ? status
                  : api_memory_take(job->codec.memory, api_operands_vector_bytes(result), 0,
                                    &result->buffer, problem);
}
