#include "api/formats/json/vectors.h"

#include <string.h>

static const struct api_json_form PAIR = {"{\"a\": [1, 2], \"b\": [3, 4]}", 1, ""};
static const struct api_json_form VECTOR = {"[1, 2, 3]", 0, ""};

/* `b` may be NULL. */
static enum api_status place_spans(struct api_json_body *body, struct api_json_span *a,
                                   struct api_json_span *b)
{
    struct api_operands *operands = body->operands;
    a->dtype = operands->dtype = operands->has_dtype ? operands->dtype : GPU_FLOAT64;
    if (b)
        b->dtype = a->dtype;
    if (b && a->length != b->length)
        return api_fail(body->problem, API_LENGTH_MISMATCH, "b",
                        "a has %zu elements and b has %zu. Send vectors of one length.", a->length,
                        b->length);

    api_operands_set_length(operands, a->length);
    size_t vector_bytes = api_operands_vector_bytes(operands);
    operands->b_offset = b ? size_round_up(vector_bytes, GPU_ALIGNMENT_BYTES) : 0;
    enum api_status status =
        api_memory_take(body->codec->memory, operands->b_offset + vector_bytes,
                        api_json_body_bytes(body), &operands->buffer, body->problem);
    if (status)
        return status;
    a->vector = operands->buffer.data;
    if (b)
        b->vector = operands->buffer.data + operands->b_offset;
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
            status = api_json_body_find_array(body, key, value, key[0] == 'a' ? &a : &b);
        else
            status = api_json_body_read_option(body, key, value, "a, b");
        if (status)
            break;
    }
    if (status || (a && b))
        return status ? status : place_spans(body, a, b);
    const char *missing = a ? "b" : "a";
    return api_fail(body->problem, API_MISSING_FIELD, missing,
                    "%s is missing. Send both vectors, as in %s.", missing, PAIR.example);
}

static enum api_status place_vector(struct api_json_body *body, json_t *root)
{
    struct api_json_span *span = NULL;
    enum api_status status = api_json_body_find_array(body, body->context, root, &span);
    return status ? status : place_spans(body, span, NULL);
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
