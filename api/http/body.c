#include "api/http/body.h"

#define SHORT_BODY_BYTES (16 * KIB)

static size_t limit_bytes(const struct api_memory *memory)
{
    return size_min(memory->max_body_bytes, memory->max_memory_bytes);
}

static enum api_status check_size(const struct api_memory *memory, size_t bytes,
                                  struct api_problem *problem)
{
    if (bytes <= limit_bytes(memory))
        return API_OK;
    const char *setting = limit_bytes(memory) == memory->max_body_bytes ? "max-body" : "max-memory";
    return api_fail(problem, API_BODY_TOO_LARGE, NULL,
                    "The body is over the %zu bytes that %s allows. Send the vectors in parts, or "
                    "start gpuserve with a larger --%s.",
                    limit_bytes(memory), setting, setting);
}

enum api_status api_body_init(struct api_body *body, const struct api_memory *memory,
                              const struct api_request *request, struct api_problem *problem)
{
    size_t bytes = request->content_length;
    body->memory = memory;
    enum api_status status = check_size(memory, bytes, problem);
    body->announced_bytes = bytes;
    if (status || bytes <= SHORT_BODY_BYTES)
        return status ? status : api_memory_take(memory, bytes, 0, &body->buffer, problem);
    struct gpu_error error;
    return api_check_gpu(gpu_buffer_take_empty(memory->pool, bytes, &body->buffer, &error), &error,
                         problem);
}

enum api_status api_body_append(struct api_body *body, const char *data, size_t bytes,
                                struct api_problem *problem)
{
    if (!body->buffer.data)
        return API_OK;
    size_t total_bytes = body->bytes + bytes;
    if (total_bytes > body->buffer.bytes) {
        /* A little ahead, where that much is sure to come, so that it grows less often. */
        size_t wanted_bytes =
            size_max(total_bytes, size_min(total_bytes + total_bytes / 8, body->announced_bytes));
        struct gpu_error error;
        enum api_status status = check_size(body->memory, total_bytes, problem);
        if (!status)
            status = api_check_gpu(
                gpu_buffer_grow(&body->buffer, wanted_bytes, limit_bytes(body->memory), &error),
                &error, problem);
        if (status)
            return status;
    }
    gpu_buffer_write(&body->buffer, body->bytes, data, bytes);
    body->bytes = total_bytes;
    return API_OK;
}

void api_body_fini(struct api_body *body)
{
    gpu_buffer_release(&body->buffer);
}
