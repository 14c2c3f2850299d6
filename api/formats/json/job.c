#include "api/formats/json/job.h"

#include <stdio.h>
#include <string.h>

#include "api/formats/json/elements.h"
#include "api/formats/json/syntax.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define EXAMPLE "{\"a\": [1, 2], \"b\": [3, 4]}"

struct reader {
    struct api_json_outline outline;
    struct api_json_span *a;
    struct api_json_span *b;
    struct api_operands *operands;
    struct api_problem *problem;
};

static struct api_json_span *span_of(struct reader *reader, const json_t *placeholder)
{
    return &reader->outline.spans[(size_t)json_real_value(json_array_get(placeholder, 0))];
}

static enum api_status read_vector(struct reader *reader, const char *key, const json_t *value,
                                   struct api_json_span **span)
{
    *span = json_is_array(value) ? span_of(reader, value) : NULL;
    if (*span && *(*span)->open == '[')
        return API_OK;
    return api_fail(reader->problem, API_INVALID_FIELD, key, "%s must be an array of numbers%s",
                    key,
                    *span ? ", not an object. JSON.stringify writes a typed array so: pass it "
                            "through Array.from first."
                          : ", as in " EXAMPLE ".");
}

static enum api_status read_device(struct reader *reader, const json_t *value)
{
    char *device = reader->operands->device;
    if (json_is_real(value))
        snprintf(device, sizeof reader->operands->device, "%.17g", json_real_value(value));
    else if (json_string_length(value) > 0)
        snprintf(device, sizeof reader->operands->device, "%s", json_string_value(value));
    else if (!json_is_null(value))
        return api_fail(reader->problem, API_INVALID_FIELD, "device",
                        "device must be an id, a UUID, a PCI bus id or \"auto\".");
    return API_OK;
}

static enum api_status read_field(struct reader *reader, const char *key, const json_t *value)
{
    if (strcmp(key, "a") == 0)
        return read_vector(reader, key, value, &reader->a);
    if (strcmp(key, "b") == 0)
        return read_vector(reader, key, value, &reader->b);
    if (strcmp(key, "device") == 0)
        return read_device(reader, value);
    if (strcmp(key, "dtype") != 0)
        return api_fail(reader->problem, API_UNKNOWN_FIELD, key,
                        "The key \"%.60s\" is unknown. A job has a, b, dtype and device.", key);
    if (!json_is_string(value))
        return api_fail(reader->problem, API_INVALID_FIELD, key,
                        "dtype must be \"float32\", \"float64\", \"int32\" or \"int64\".");
    return api_operands_name_dtype(reader->operands, json_string_value(value), reader->problem);
}

static enum api_status read_fields(struct reader *reader, json_t *root)
{
    if (!json_is_object(root))
        return api_fail(reader->problem, API_INVALID_FIELD, NULL,
                        "The body must be a JSON object, as in " EXAMPLE ".");
    const char *key;
    json_t *value;
    json_object_foreach (root, key, value) {
        enum api_status status = read_field(reader, key, value);
        if (status)
            return status;
    }
    return API_OK;
}

static enum api_status place_vectors(struct reader *reader, const struct api_memory *memory)
{
    if (!reader->a || !reader->b) {
        const char *missing = reader->a ? "b" : "a";
        return api_fail(reader->problem, API_MISSING_FIELD, missing,
                        "%s is missing. Send both vectors, as in " EXAMPLE ".", missing);
    }
    if (reader->a->length != reader->b->length)
        return api_fail(reader->problem, API_LENGTH_MISMATCH, "b",
                        "a has %zu elements and b has %zu. Send vectors of one length.",
                        reader->a->length, reader->b->length);

    struct gpu_job *job = &reader->operands->job;
    api_operands_set_length(reader->operands, reader->a->length);
    job->b_offset = size_round_up(gpu_job_vector_bytes(job), GPU_ALIGNMENT_BYTES);
    size_t body_bytes = (size_t)(reader->outline.text_end - reader->outline.text);
    enum api_status status = api_memory_take(memory, job->b_offset + gpu_job_vector_bytes(job),
                                             body_bytes, &job->buffer, reader->problem);
    if (!status) {
        reader->a->vector = job->buffer.data;
        reader->b->vector = job->buffer.data + job->b_offset;
    }
    return status;
}

static void read_piece(void *context, size_t step)
{
    struct reader *reader = context;
    api_json_piece_read(&reader->outline.pieces[step], reader->operands->job.dtype);
}

static enum api_status check_values(const struct reader *reader)
{
    for (size_t index = 0; index < reader->outline.piece_count; index++) {
        const struct api_json_piece *piece = &reader->outline.pieces[index];
        if (piece->value_fault)
            return api_json_piece_explain(piece, piece->span == reader->a ? "a" : "b",
                                          reader->operands->job.dtype, reader->problem);
    }
    return API_OK;
}

static enum api_status read_outline(struct reader *reader, const struct api_codec *codec)
{
    struct api_json_skeleton skeleton;
    enum api_status status = api_json_skeleton_parse(&reader->outline, &skeleton, reader->problem);
    if (!status)
        status = read_fields(reader, skeleton.root);
    json_decref(skeleton.root);
    if (!reader->operands->has_dtype)
        reader->operands->job.dtype = GPU_FLOAT64;
    if (!status)
        status = place_vectors(reader, codec->memory);
    if (status == API_JOB_TOO_LARGE || status == API_OUT_OF_MEMORY)
        return status;

    /* The pieces are read even after a failure, which may only be the effect of their broken
     * syntax: a stray comma makes the lengths differ. */
    api_crew_share(codec->crew, (struct api_task){.run = read_piece,
                                                  .context = reader,
                                                  .steps = reader->outline.piece_count});
    if (api_json_check_syntax(&reader->outline, &skeleton, reader->problem))
        return API_INVALID_JSON;
    /* Likewise, a nested array says more than the lengths that it makes differ. */
    if ((!status || status == API_LENGTH_MISMATCH) && check_values(reader))
        return API_INVALID_ELEMENT;
    return status;
}

enum api_status api_json_read_job(char *body, size_t bytes, size_t piece_bytes,
                                  const struct api_codec *codec, struct api_operands *operands,
                                  struct api_problem *problem)
{
    memset(body + bytes, 0, GPU_BUFFER_SLACK_BYTES);
    size_t mark_bytes = strlen(BYTE_ORDER_MARK);
    size_t skipped = memcmp(body, BYTE_ORDER_MARK, mark_bytes) == 0 ? mark_bytes : 0;
    if (api_json_skip_spaces(body + skipped) == body + bytes)
        return api_fail(problem, API_INVALID_JSON, NULL, "The body is empty. Send " EXAMPLE ".");

    /* Set member by member, since the outline is large and needs no zeroing. */
    struct reader reader;
    reader.a = reader.b = NULL;
    reader.operands = operands;
    reader.problem = problem;
    if (!api_json_outline_init(&reader.outline, body + skipped, bytes - skipped, piece_bytes,
                               codec->crew))
        return api_fail_allocation(problem);
    enum api_status status = read_outline(&reader, codec);
    api_json_outline_fini(&reader.outline);
    return status;
}
