/* Lifts the arrays and objects out of a job's JSON. What is left, the skeleton, is small enough
 * for jansson, and each array is cut into pieces that threads can convert apart. */
#pragma once

#include <stdbool.h>

#include "base/common.h"
#include "base/task_runner.h"
#include "gpu/dtype.h"

/* The limits leave room for a thousand inputs and as many long expressions. Most bodies fit in the
 * short room, which needs no allocation. */
enum {
    API_MAX_SPANS = 2048,
    API_MAX_TOKENS = 32768,
    API_MAX_SKELETON_BYTES = 8 << 20,
    API_SHORT_SPANS = 32,
    API_SHORT_TOKENS = 512,
    API_SHORT_SKELETON_BYTES = 8192,
};

/* What a route expects of its JSON. */
struct api_json_form {
    const char *example;
    size_t object_levels;    /* that stay in the skeleton */
    const char *span_prefix; /* goes before a span's name in a message */
    /* First-level keys whose scalars are lifted too, since jansson would round them: with one
     * level a bare value, and with two every member of the key's object. */
    const char *exact_keys[2];
};

/* A lifted value. The skeleton has `[index]` in its place. */
struct api_json_span {
    const char *open;
    const char *scalar_end; /* NULL for an array or an object */
    size_t length;          /* in elements; 1 for a scalar */
    bool is_keyed;          /* an array written as {"0": ..., "1": ...} */
    const struct api_json_piece *pieces;
    size_t piece_count;

    /* Set by the route. */
    const char *name;
    enum gpu_dtype dtype;
    char *vector; /* where the elements are to go; NULL to check them only */
    bool is_text; /* the route has read it as strings, so only its syntax is checked */
    struct api_reference *reference; /* that it is, in place of numbers; or NULL */
};

/* Whole elements of an array. `end` is a comma, or where the array should close. */
struct api_json_piece {
    const char *begin;
    const char *end;
    const struct api_json_span *span;
    size_t first_index;
    bool is_last;

    /* What reading the piece found; NULL for nothing. */
    const char *syntax_fault;
    const char *expected;
    const char *value_fault;
    size_t value_fault_index;
    bool is_fault_in_key;
};

/* A part of the skeleton, and the place in the body that it came from. */
struct api_json_token {
    const char *origin;
    uint32_t offset;
    bool is_copy; /* or else all of it stands for the byte at `origin` */
};

struct api_json_outline {
    const struct api_json_form *form;
    const char *text;
    const char *text_end;
    unsigned char *block_commas;   /* so that one thread can pass over whole blocks of numbers */
    struct api_json_piece *pieces; /* in the text's order */
    size_t piece_count;
    struct api_json_span *spans;
    size_t span_count;
    size_t max_spans;
    struct api_json_token *tokens;
    size_t token_count;
    size_t max_tokens;
    char *skeleton;
    size_t skeleton_bytes;
    size_t max_skeleton_bytes;
    bool is_cut_short; /* one of those three ran out of room */

    void *allocations[2];
    struct api_json_span short_spans[API_SHORT_SPANS];
    struct api_json_token short_tokens[API_SHORT_TOKENS];
    char short_skeleton[API_SHORT_SKELETON_BYTES];
};

/* `text` is followed by a NUL and a pool buffer's slack. False when out of memory. */
MUST_CHECK bool api_json_outline_init(struct api_json_outline *outline,
                                      const struct api_json_form *form, const char *text,
                                      size_t bytes, size_t piece_bytes,
                                      struct base_task_runner *runner);
void api_json_outline_fini(struct api_json_outline *outline);

/* The place in the body that a byte of the skeleton came from. */
const char *api_json_outline_origin(const struct api_json_outline *outline, size_t offset);

/* Returns the end of the string, array or object at `value`, or `end` if it is never closed. */
const char *api_json_skip_value(const char *value, const char *end);

static inline const char *api_json_skip_spaces(const char *text)
{
    while (*text <= ' ' && (*text == ' ' || *text == '\n' || *text == '\r' || *text == '\t'))
        text++;
    return text;
}
