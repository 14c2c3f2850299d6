#include "api/jobs/upload_stream.h"

#include <stdlib.h>
#include <string.h>

#include "api/data/early_save.h"
#include "api/formats/fortran.h"
#include "api/formats/npy.h"
#include "api/formats/raw.h"
#include "api/jobs/result_memory.h"
#include "api/jobs/store.h"
#include "base/text.h"

/* With its slack, it just fills two segments. */
#define BUFFER_BYTES (2 * GPU_SEGMENT_BYTES - 4 * KIB)
#define SHORT_BODY_BYTES (64 * KIB)
#define NPY_ADVICE "Send one file from numpy.save: curl -T x.npy URL"

/* The whole vector waits in a place that a copy does not use. */
enum { WHOLE_PLACE = 2 };

static bool is_npy(const struct api_upload_stream *stream)
{
    return stream->job->options.request_format == API_FORMAT_NPY;
}

static struct gpu_vector *whole(const struct api_upload_stream *stream)
{
    return stream->job->places[WHOLE_PLACE].vector;
}

static enum api_status create_whole(struct api_upload_stream *stream, size_t length,
                                    bool comes_in_order, struct api_problem *problem)
{
    struct api_job *job = stream->job;
    job->operands.length = length;
    enum api_status status = api_result_make_room(job, problem);
    if (status)
        return status;
    job->places[WHOLE_PLACE].vector = gpu_vector_retain(job->places[GPU_RESULT_PLACE].vector);
    return comes_in_order && api_store_is_durable(job)
               ? api_early_save_create(job->exchange->service->data, whole(stream),
                                       &job->early_save, problem)
               : API_OK;
}

static enum api_status check_whole_elements(const struct api_upload_stream *stream, size_t bytes,
                                            struct api_problem *problem)
{
    enum gpu_dtype dtype = stream->job->operands.dtype;
    if (bytes % gpu_dtype_bytes(dtype) == 0)
        return API_OK;
    api_fail(problem, API_LENGTH_MISMATCH, NULL,
             "%zu bytes are no whole number of %s elements, which take %zu each. A raw body is "
             "bare numbers, and no .npz, text or other file. With curl, send it by -T or "
             "--data-binary.",
             bytes, gpu_dtype_name(dtype), gpu_dtype_bytes(dtype));
    return api_signature_blame(stream->job->operands.resembles, problem);
}

enum api_status api_upload_stream_init(struct api_upload_stream *stream, struct api_job *job,
                                       struct api_problem *problem)
{
    const struct api_request *request = &job->exchange->request;
    size_t bytes = size_min(BUFFER_BYTES, job->codec.memory->max_memory_bytes / 4);
    /* With room to spare, a short body is sent after its end, and not in mid-body. */
    if (!request->chunked)
        bytes = size_min(bytes, request->content_length + 1);
    stream->job = job;
    stream->is_in_parts = request->chunked && !is_npy(stream);
    enum api_status status = api_memory_take(
        job->codec.memory, size_round_up(size_max(bytes, 1), 4 * KIB), 0, &job->inputs, problem);
    if (status || is_npy(stream))
        return status;
    /* With no dtype, the first bytes decide what to advise. */
    if (!job->operands.has_dtype)
        return API_OK;
    /* So they do for a short body of the wrong length, which costs nothing to wait for. */
    if (request->content_length > SHORT_BODY_BYTES || request->expects_continue)
        status = check_whole_elements(stream, request->content_length, problem);
    return status ? status
                  : create_whole(stream,
                                 request->content_length / gpu_dtype_bytes(job->operands.dtype),
                                 !stream->is_in_parts, problem);
}

void api_upload_stream_fini(struct api_upload_stream *stream)
{
    for (size_t index = stream->parts_joined; index < stream->part_count; index++)
        gpu_vector_release(stream->parts[index]);
    free(stream->parts);
}

/* The operands' buffer takes the whole array, and its memory is reserved as the bytes arrive. */
static enum api_status start_gathering(struct api_job *job, const struct api_npy_header *header,
                                       struct api_problem *problem)
{
    const struct api_memory *memory = job->codec.memory;
    size_t bytes = api_operands_vector_bytes(&job->operands);
    job->operands.shape = header->shape;
    enum api_status status = api_fortran_check_fits(
        memory, bytes + size_max(bytes, job->inputs.bytes), job->stored_name, problem);
    struct gpu_error error;
    return status ? status
                  : api_check_gpu(
                        gpu_buffer_take_empty(memory->pool, bytes, &job->operands.buffer, &error),
                        &error, problem);
}

static enum api_status gather(struct api_job *job, size_t offset, size_t bytes,
                              struct api_problem *problem)
{
    struct gpu_buffer *array = &job->operands.buffer;
    struct gpu_error error;
    enum gpu_status status =
        gpu_buffer_grow(array, offset + bytes, api_operands_vector_bytes(&job->operands), &error);
    if (!status)
        gpu_buffer_write(array, offset, job->inputs.data, bytes);
    return api_check_gpu(status, &error, problem);
}

static enum api_status read_npy_header(struct api_upload_stream *stream,
                                       struct api_problem *problem)
{
    struct api_job *job = stream->job;
    struct api_npy_header header;
    enum gpu_dtype dtype;
    enum api_status status = api_npy_open(job->inputs.data, stream->filled_bytes, job->stored_name,
                                          NPY_ADVICE, &header, &dtype, problem);
    if (!status)
        status = api_operands_set_dtype(&job->operands, dtype, problem);
    if (status)
        return status;
    stream->is_big_endian = header.descr[0] == '>';
    stream->filled_bytes -= header.data_offset;
    memmove(job->inputs.data, job->inputs.data + header.data_offset, stream->filled_bytes);
    status = create_whole(stream, header.length, !header.shape.fortran_order, problem);
    return status || !header.shape.fortran_order ? status : start_gathering(job, &header, problem);
}

static enum api_status look_at_start(struct api_upload_stream *stream, struct api_problem *problem)
{
    if (stream->has_begun)
        return API_OK;
    stream->has_begun = true;
    return is_npy(stream) ? read_npy_header(stream, problem)
                          : api_raw_check(stream->job->inputs.data, stream->filled_bytes,
                                          &stream->job->operands, problem);
}

/* Takes over the references in `to` and `from`. */
static enum api_status copy(struct api_job *job, struct gpu_place to, struct gpu_place from,
                            size_t bytes, struct api_problem *problem)
{
    gpu_vector_release(job->places[GPU_RESULT_PLACE].vector);
    gpu_vector_release(job->places[1].vector);
    job->places[GPU_RESULT_PLACE] = to;
    job->places[1] = from;
    gpu_job_set_copy(&job->work, bytes);
    return api_job_submit(job, problem);
}

static enum api_status add_part(struct api_upload_stream *stream, size_t length,
                                struct gpu_place *place, struct api_problem *problem)
{
    struct gpu_vector **parts =
        reallocarray(stream->parts, stream->part_count + 1, sizeof(struct gpu_vector *));
    if (!parts)
        return api_fail_allocation(problem);
    stream->parts = parts;
    struct gpu_error error;
    enum gpu_status status =
        gpu_vector_extend(whole(stream), length, &parts[stream->part_count], &error);
    if (!status)
        *place = (struct gpu_place){.vector = parts[stream->part_count++]};
    return api_check_gpu(status, &error, problem);
}

static enum api_status send_buffer(struct api_upload_stream *stream, struct api_problem *problem)
{
    struct api_job *job = stream->job;
    size_t bytes = stream->filled_bytes;
    size_t length = bytes / gpu_dtype_bytes(job->operands.dtype);
    struct gpu_place to = {NULL, whole(stream), stream->sent_bytes};
    enum api_status status = stream->is_in_parts ? add_part(stream, length, &to, problem) : API_OK;
    if (status)
        return status;
    stream->sent_bytes += bytes;
    stream->filled_bytes = 0;
    if (is_npy(stream) && stream->sent_bytes > gpu_vector_bytes(whole(stream)))
        return api_fail(problem, API_INVALID_NPY, NULL, "More bytes follow array %s. " NPY_ADVICE,
                        job->stored_name);
    api_elements_normalise(job->inputs.data, length, job->operands.dtype, stream->is_big_endian);
    if (job->operands.shape.fortran_order)
        return gather(job, to.offset, bytes, problem);
    gpu_vector_retain(to.vector);
    return copy(job, to, (struct gpu_place){.buffer = &job->inputs}, bytes, problem);
}

static enum api_status check_last_copy(const struct api_upload_stream *stream,
                                       struct api_problem *problem)
{
    enum api_status status =
        api_check_gpu(stream->job->work.status, &stream->job->work.error, problem);
    if (status == API_OUT_OF_VECTOR_MEMORY && stream->parts_joined > 0)
        TEXT_APPEND(problem->detail, " A chunked raw body is on the device twice for a moment: "
                                     "send Content-Length, or .npy.");
    return status;
}

enum api_status api_upload_stream_receive(struct api_upload_stream *stream, const char *data,
                                          size_t *bytes, struct api_problem *problem)
{
    const struct gpu_buffer *buffer = &stream->job->inputs;
    enum api_status status = check_last_copy(stream, problem);
    if (!status && stream->job->early_save)
        status = api_early_save_advance(stream->job->early_save, stream->sent_bytes, problem);
    if (status)
        return status;
    *bytes = size_min(*bytes, buffer->bytes - stream->filled_bytes);
    gpu_buffer_write(buffer, stream->filled_bytes, data, *bytes);
    stream->filled_bytes += *bytes;
    if (stream->filled_bytes == buffer->bytes)
        status = look_at_start(stream, problem);
    return status || stream->filled_bytes < buffer->bytes ? status : send_buffer(stream, problem);
}

static enum api_status check_length(const struct api_upload_stream *stream,
                                    struct api_problem *problem)
{
    size_t bytes = stream->sent_bytes + stream->filled_bytes;
    if (!is_npy(stream))
        return check_whole_elements(stream, bytes, problem);
    if (bytes >= gpu_vector_bytes(whole(stream)))
        return API_OK;
    return api_npy_fail_short(stream->job->stored_name,
                              bytes / gpu_dtype_bytes(whole(stream)->dtype), whole(stream)->length,
                              NPY_ADVICE, problem);
}

static enum api_status join_next_part(struct api_upload_stream *stream, struct api_problem *problem)
{
    struct gpu_place to = {NULL, gpu_vector_retain(whole(stream)),
                           stream->parts_joined * stream->job->inputs.bytes};
    struct gpu_vector *part = stream->parts[stream->parts_joined++];
    return copy(stream->job, to, (struct gpu_place){.vector = part}, gpu_vector_bytes(part),
                problem);
}

enum api_status api_upload_stream_finish(struct api_upload_stream *stream,
                                         struct api_problem *problem)
{
    enum api_status status = check_last_copy(stream, problem);
    if (!status)
        status = look_at_start(stream, problem);
    if (!status)
        status = check_length(stream, problem);
    if (status)
        return status;
    if (stream->filled_bytes > 0)
        return send_buffer(stream, problem);
    return stream->parts_joined < stream->part_count ? join_next_part(stream, problem) : API_OK;
}
