#include "api/formats/json/result.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/formats/json/charconv.h"

#define OPENING "{\"result\":["

enum {
    MIN_PART_LENGTH = 8192,
    MAX_PARTS = 512, /* well within what one sendmsg takes */
    MAX_CLOSING_BYTES = 128,
};

struct writer {
    const struct gpu_job *job;
    size_t part_length;
    struct api_json_result *result;
};

static void write_part(void *context, size_t part)
{
    const struct writer *writer = context;
    const struct gpu_job *job = writer->job;
    size_t first = part * writer->part_length;
    char *text = writer->result->buffer.data;
    char *begin = text + strlen(OPENING) + first * api_charconv_max_bytes(job->dtype);
    char *end = api_charconv_write(
        job->dtype, job->buffer.data + job->a_offset + first * gpu_dtype_bytes(job->dtype),
        size_min(writer->part_length, job->length - first), begin);
    if (part == 0)
        begin = memcpy(text, OPENING, strlen(OPENING));
    writer->result->parts[part] = (struct iovec){begin, (size_t)(end - begin)};
}

enum api_status api_json_result_init(struct api_json_result *result, const struct gpu_job *job,
                                     const char *backend, const char *device,
                                     const struct api_codec *codec, struct api_problem *problem)
{
    size_t bytes =
        strlen(OPENING) + job->length * api_charconv_max_bytes(job->dtype) + MAX_CLOSING_BYTES;
    enum api_status status =
        api_memory_take(codec->memory, bytes, job->buffer.bytes, &result->buffer, problem);
    if (status)
        return status;
    struct writer writer = {job, size_max(MIN_PART_LENGTH, size_divide_up(job->length, MAX_PARTS)),
                            result};
    result->part_count = size_max(1, size_divide_up(job->length, writer.part_length));
    result->parts = calloc(result->part_count, sizeof *result->parts);
    if (!result->parts)
        return api_fail_allocation(problem);
    api_crew_share(
        codec->crew,
        (struct api_task){.run = write_part, .context = &writer, .steps = result->part_count});

    struct iovec *last = &result->parts[result->part_count - 1];
    last->iov_len -= job->length > 0; /* the last comma */
    last->iov_len +=
        (size_t)snprintf((char *)last->iov_base + last->iov_len, MAX_CLOSING_BYTES,
                         "],\"dtype\":\"%s\",\"length\":%zu,\"backend\":\"%s\",\"device\":%s}\n",
                         gpu_dtype_name(job->dtype), job->length, backend, device);
    return API_OK;
}

void api_json_result_fini(struct api_json_result *result)
{
    gpu_buffer_release(&result->buffer);
    free(result->parts);
}
