#include "api/memory.h"

enum api_status api_memory_check_fits(const struct api_memory *memory, size_t bytes,
                                      struct api_problem *problem)
{
    if (bytes <= memory->max_memory_bytes)
        return API_OK;
    return api_fail(problem, API_JOB_TOO_LARGE, NULL,
                    "The job needs %zu bytes, and max-memory allows %zu. Use the raw or .npy "
                    "format both ways, or start gpuserve with a larger --max-memory.",
                    bytes, memory->max_memory_bytes);
}

enum api_status api_memory_take(const struct api_memory *memory, size_t bytes, size_t held_bytes,
                                struct gpu_buffer *buffer, struct api_problem *problem)
{
    struct gpu_error error;
    enum api_status status = api_memory_check_fits(memory, bytes + held_bytes, problem);
    return status ? status
                  : api_check_gpu(gpu_buffer_take(memory->pool, bytes, buffer, &error), &error,
                                  problem);
}
