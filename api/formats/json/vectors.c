#include "api/formats/json/vectors.h"

#include <string.h>

#include "api/formats/json/reference.h"

static const struct api_json_form PAIR = {"{\"a\": [1, 2], \"b\": [3, 4]}", 1, "", {"a", "b"}};
static const struct api_json_form VECTOR = {"[1, 2, 3]", 0, "", {NULL}};

/* Numbers beside a reference take its dtype if that holds them, as they do in /compute. */
static enum gpu_dtype infer_dtype(const struct api_json_body *body,
                                  const struct api_json_span *span)
{
    const struct api_reference *other = body->operands->references;
    if (api_json_span_is_logical(span))
        return GPU_BOOL;
    return other && other->dtype != GPU_BOOL && api_json_body_span_fits(body, span, other->dtype)
               ? other->dtype
               : GPU_FLOAT64;
}

static struct api_addend choose_dtype(const struct api_json_body *body, struct api_json_span *span)
{
    struct api_reference *reference = span->reference;
    if (reference) {
        reference->is_read = true;
        return (struct api_addend){reference->dtype, reference->length, .reference = reference};
    }
    span->dtype = body->operands->has_dtype ? body->operands->dtype : infer_dtype(body, span);
    return (struct api_addend){.dtype = span->dtype, .length = span->length};
}

static enum api_status take_buffer(struct api_json_body *body, size_t bytes)
{
    return api_memory_take(body->codec->memory, bytes, api_json_body_bytes(body),
                           &body->operands->buffer, body->problem);
}

static enum api_status place_addends(struct api_json_body *body, struct api_json_span *a_span,
                                     struct api_json_span *b_span)
{
    struct api_operands *operands = body->operands;
    operands->a = choose_dtype(body, a_span);
    operands->b = choose_dtype(body, b_span);
    const struct api_addend *a = &operands->a;
    const struct api_addend *b = &operands->b;
    if (a->length != b->length && a->length != 1 && b->length != 1)
        return api_fail(body->problem, API_LENGTH_MISMATCH, "b",
                        "a has %zu elements and b has %zu. Send vectors of one length, or a vector "
                        "and one number.",
                        a->length, b->length);

    enum api_status status =
        api_operands_set_dtype(operands, gpu_dtype_promote(a->dtype, b->dtype), body->problem);
    if (status)
        return status;
    api_operands_set_length(operands, a->length == 1 ? b->length : a->length);
    operands->b_offset = size_round_up(api_addend_bytes(&operands->a), GPU_ALIGNMENT_BYTES);
    status = take_buffer(body, operands->b_offset + api_addend_bytes(&operands->b));
    if (status)
        return status;
    a_span->vector = operands->buffer.data;
    b_span->vector = operands->buffer.data + operands->b_offset;
    return API_OK;
}

static enum api_status find_addend(struct api_json_body *body, const char *name,
                                   const json_t *value, struct api_json_span **span)
{
    *span = api_json_body_span(body, value);
    enum api_status status = api_json_read_reference(body, name, *span);
    if (status || (*span && (*span)->reference))
        return status;
    if (!*span || !(*span)->scalar_end)
        return api_json_body_find_array(body, name, value, span);
    (*span)->name = name;
    return API_OK;
}

static enum api_status place_pair(struct api_json_body *body, json_t *root)
{
    struct api_json_span *a = NULL;
    struct api_json_span *b = NULL;
    enum api_status status = api_json_body_check_object(body, root);
    const char *key;
    json_t *value;
    json_object_foreach (root, key, value) {
        if (strcmp(key, "a") == 0 || strcmp(key, "b") == 0)
            status = find_addend(body, key, value, key[0] == 'a' ? &a : &b);
        else if (strcmp(key, "into") == 0)
            status = api_json_read_into(body, value);
        else
            status = api_json_body_read_option(body, key, value, "a, b, into");
        if (status)
            break;
    }
    if (status || (a && b))
        return status ? status : place_addends(body, a, b);
    const char *missing = a ? "b" : "a";
    return api_fail(body->problem, API_MISSING_FIELD, missing,
                    "%s is missing. Send both vectors, as in %s.", missing, PAIR.example);
}

static enum api_status place_vector(struct api_json_body *body, json_t *root)
{
    struct api_json_span *span = api_json_body_span(body, root);
    struct api_operands *operands = body->operands;
    enum api_status status = api_json_read_reference(body, "shared", span);
    if (!status && !operands->references)
        status = api_json_body_find_array(body, body->context, root, &span);
    if (status)
        return status;
    struct api_addend vector = choose_dtype(body, span);
    api_operands_set_length(operands, vector.length);
    if (vector.reference)
        return api_operands_set_dtype(operands, vector.dtype, body->problem);
    operands->dtype = vector.dtype;
    status = take_buffer(body, api_operands_vector_bytes(operands));
    span->vector = operands->buffer.data;
    return status;
}

enum api_status api_json_read_pair(char *text, size_t bytes, size_t piece_bytes,
                                   const struct api_codec *codec, struct api_operands *operands,
                                   struct api_problem *problem)
{
    struct api_json_body body = {&PAIR, place_pair, NULL, codec, operands, problem, NULL};
    return api_json_body_read(&body, text, bytes, piece_bytes);
}

enum api_status api_json_read_vector(char *text, size_t bytes, const char *name,
                                     const struct api_codec *codec, struct api_operands *operands,
                                     struct api_problem *problem)
{
    struct api_json_body body = {&VECTOR,  place_vector, (void *)name, codec,
                                 operands, problem,      NULL};
    return api_json_body_read(&body, text, bytes, API_JSON_PIECE_BYTES);
}
