/* Gives a script its types, and turns it into a graph. docs/compute.md has the rules. */
#pragma once

#include "gpu/graph/graph.h"

/* What a name stands for. */
struct gpu_meaning {
    struct gpu_literal literal; /* of a number */
    bool is_vector;
    bool is_condition;
    enum gpu_dtype dtype;
    size_t length;
    /* An array that has no dtype of its own may be kept in a wider one for a cast or an index. To
     * anything else it is then `operand_dtype`. */
    bool is_untyped;
    enum gpu_dtype operand_dtype;
    bool stands_for_float; /* an array of floats that took an integer dtype from other vectors */

    bool is_resident;
    bool is_column;
    enum gpu_column_kind kind;
    struct gpu_labels *labels;     /* of a category */
    const struct gpu_texts *texts; /* of an input that has strings, or NULL */
};

/* The dtype of arrays and sources. */
struct gpu_default_dtype {
    enum gpu_dtype dtype;
    bool is_stated;
    bool follows_numpy; /* and not `dtype` */
};

struct gpu_build_options {
    const struct gpu_meaning *meanings; /* for each of the script's names */
    struct gpu_default_dtype defaults;
    size_t limit_bytes;       /* for any one vector */
    size_t host_limit_bytes;  /* for the labels and lists that it makes */
    const size_t *table_rows; /* or NULL for a job with no table */
};

/* From the sets of dtypes that a job's resident vectors have, and that it casts to. */
struct gpu_default_dtype gpu_default_dtype_infer(unsigned resident_dtypes, unsigned cast_dtypes);

/* `graph` is fresh from gpu_graph_init. This finds every fault that needs no data. */
MUST_CHECK enum gpu_status gpu_graph_build(struct gpu_graph *graph,
                                           const struct gpu_build_options *options,
                                           struct gpu_error *error);
