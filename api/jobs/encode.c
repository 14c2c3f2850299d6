#include "api/jobs/encode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/npy_header.h"

void api_result_write_device(const struct api_job *job, char text[API_DEVICE_TEXT_BYTES])
{
    if (gpu_engine_is_cpu(job->exchange->service->engine))
        memcpy(text, "null", sizeof "null");
    else
        snprintf(text, API_DEVICE_TEXT_BYTES, "%d", job->work.device);
}

bool api_result_is_long_to_encode(const struct api_job *job)
{
    return job->options.reply_format == API_FORMAT_JSON &&
           job->operands.length > API_SHORT_JSON_RESULT_LENGTH && !job->stored_name[0];
}

static enum api_status encode_json(struct api_job *job, struct api_problem *problem)
{
    const struct gpu_engine *engine = job->exchange->service->engine;
    char device[API_DEVICE_TEXT_BYTES];
    api_result_write_device(job, device);
    enum api_status status =
        api_json_result_init(&job->json_result, &job->operands, engine->options.backend->name,
                             device, &job->codec, problem);
    gpu_buffer_release(&job->operands.buffer);
    if (!status) {
        job->exchange->reply.parts = job->json_result.parts;
        job->exchange->reply.part_count = job->json_result.part_count;
    }
    return status;
}

static enum api_status encode_binary(struct api_job *job, struct api_problem *problem)
{
    const struct api_operands *result = &job->operands;
    struct api_reply *reply = &job->exchange->reply;
    if (job->options.reply_format == API_FORMAT_NPY) {
        job->npy_header = malloc(API_NPY_HEADER_BYTES);
        if (!job->npy_header)
            return api_fail_allocation(problem);
        api_reply_add_part(reply, job->npy_header,
                           api_npy_header_write(result->dtype, &result->shape, job->npy_header));
    }
    api_reply_add_part(reply, result->buffer.data + result->a_offset,
                       api_operands_vector_bytes(result));
    return API_OK;
}

enum api_status api_result_encode(struct api_job *job, struct api_problem *problem)
{
    api_job_release_vectors(job);
    enum api_status status =
        (job->options.reply_format == API_FORMAT_JSON ? encode_json : encode_binary)(job, problem);
    if (!status)
        api_reply_add_header(&job->exchange->reply, "Content-Type",
                             API_FORMAT_TYPES[job->options.reply_format]);
    return status;
}
