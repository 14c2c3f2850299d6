/* The expressions of one job, as they are written. One thread at a time. */
#pragma once

#include "base/arena.h"
#include "gpu/error.h"
#include "gpu/expr/literal.h"
#include "gpu/expr/texts.h"
#include "gpu/steps/operation.h"

enum {
    GPU_MAX_EXPRESSION_CHARACTERS = 4096,
    GPU_MAX_TERMS = 1000, /* numbers, names, operators and calls */
    GPU_MAX_RESULTS = 64,
    GPU_MAX_NAME_BYTES = 64,
    GPU_MAX_QUOTED_NAME_BYTES = 1088, /* a column's longest heading, and what renaming adds */
    GPU_MAX_ARGUMENTS = 7,
    GPU_ABSENT = UINT16_MAX, /* in place of the number of a term, a node or a buffer */
};

/* A term comes after its arguments. Those of a call are in the order of its signature. */
struct gpu_term {
    struct gpu_literal literal; /* of a number */
    enum gpu_operation operation;
    uint16_t arguments[GPU_MAX_ARGUMENTS];
    uint16_t detail; /* the number of a name, or the dtype of a cast */
    uint16_t part;
    int column;
    const struct gpu_texts *texts; /* of a string */
};

/* A name that is not a let's. Sets of dtypes have a bit for each. */
struct gpu_name {
    const char *text;
    uint16_t first_term;

    /* Set by gpu_script_find_uses. */
    bool is_index;
    unsigned cast_dtypes;
};

/* A let or a result. */
struct gpu_part {
    char field[sizeof "expr." + GPU_MAX_NAME_BYTES];
    uint16_t root;
    bool is_result;
};

/* With only its arena set, it is empty. */
struct gpu_script {
    struct base_arena *arena; /* of all that is made of the script: its graph and plan too */
    struct gpu_term *terms;
    struct gpu_name *names;
    struct gpu_part *parts; /* the lets, and then the results */
    size_t term_count;
    size_t name_count;
    size_t part_count;
    size_t result_count;
    size_t counted_terms; /* towards the limit */
    size_t unquoted_date; /* 1 more than the number of the term that begins one, or 0 */
};

bool gpu_is_name(const char *text);

/* Each parses `text`, which may use the lets before it. A result's name may be "". */
MUST_CHECK enum gpu_status gpu_script_add_let(struct gpu_script *script, const char *name,
                                              const char *text, struct gpu_error *error);
MUST_CHECK enum gpu_status gpu_script_add_result(struct gpu_script *script, const char *name,
                                                 const char *text, struct gpu_error *error);

/* Notes how the results use each name. Returns the dtypes that they cast to. */
unsigned gpu_script_find_uses(struct gpu_script *script);

/* Whether the argument at `position` is an index, or gives its numbers to one. Arrays and sources
 * there are int64. `is_in_index` says the same of the term. */
bool gpu_term_passes_index(const struct gpu_term *term, size_t position, bool is_in_index);

/* Whether it is one of the analytic functions, or a reduction that is given a keyword. */
bool gpu_term_is_analytic(const struct gpu_term *term);

/* Whether the argument is read as if it were cast to float64, as the q of a quantile is. */
static inline bool gpu_term_reads_as_float64(const struct gpu_term *term, size_t position)
{
    return position == 1 && (term->operation == GPU_QUANTILE || term->operation == GPU_NANQUANTILE);
}

const char *gpu_part_name(const struct gpu_part *part);

static inline const struct gpu_part *gpu_script_result(const struct gpu_script *script,
                                                       size_t index)
{
    return &script->parts[script->part_count - script->result_count + index];
}

static inline struct gpu_position gpu_term_position(const struct gpu_script *script,
                                                    const struct gpu_term *term)
{
    return (struct gpu_position){script->parts[term->part].field, term->column};
}
