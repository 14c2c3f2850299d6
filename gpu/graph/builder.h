/* What the files that build a graph share. After a failure every function here does nothing, and
 * gives node 0, which is the int64 0. */
#pragma once

#include "gpu/graph/build.h"

/* What a term comes to. */
struct gpu_value {
    struct gpu_literal literal; /* if there is no node: a constant, exact and without a dtype yet */
    uint16_t node;              /* its own dtype may be another that holds the same values */
    enum gpu_dtype dtype;
    bool is_vector;    /* also while one of length 1 is a scalar node, to be broadcast */
    bool is_condition; /* then the node is bool */

    uint16_t grouping; /* as in gpu_output */

    bool is_whole;         /* a float scalar that cannot have a fraction */
    bool stands_for_float; /* an integer that NumPy would hold in float64, so it must not wrap */

    bool counts_as_int64; /* a column's narrow integers, until arithmetic widens them */
    enum gpu_column_kind kind;
    struct gpu_labels *labels; /* of a category; the graph holds them */
    const struct gpu_texts
        *texts; /* of strings; unless they are numbers too, nothing else is set */
};

/* An expression that version 0.1 accepted keeps that version's rules. Any other has NumPy's. */
enum gpu_rules { GPU_NUMPY_RULES, GPU_INDEX_RULES, GPU_ORIGINAL_RULES, GPU_RULE_SETS };

struct gpu_builder {
    struct gpu_graph *graph;
    const struct gpu_build_options *options;
    enum gpu_rules rules;
    enum gpu_dtype original_dtype; /* of every vector, under the original rules */
    const struct gpu_term *term;   /* in hand */
    size_t counted_terms;
    size_t host_bytes; /* of the labels and lists that it has made */
    enum gpu_status status;
    struct gpu_error *error;
};

static inline const struct gpu_node *gpu_node_of(const struct gpu_builder *builder, uint16_t node)
{
    return &builder->graph->nodes[node];
}

static inline enum gpu_dtype gpu_dtype_of(const struct gpu_builder *builder, uint16_t node)
{
    return gpu_node_of(builder, node)->dtype;
}

static inline enum gpu_dtype gpu_class_of(const struct gpu_builder *builder, uint16_t node)
{
    return gpu_dtype_class(gpu_dtype_of(builder, node));
}

/* GPU_ABSENT for a scalar. */
static inline uint16_t gpu_length_of(const struct gpu_builder *builder, uint16_t vector)
{
    return builder->status ? 0 : gpu_node_of(builder, vector)->length;
}

static inline size_t gpu_most_length(const struct gpu_builder *builder, uint16_t length)
{
    return gpu_graph_most_length(builder->graph, length);
}

static inline bool gpu_is_known_true(const struct gpu_builder *builder, uint16_t condition)
{
    const struct gpu_node *node = gpu_node_of(builder, condition);
    return node->is_known && node->value.bits;
}

static inline bool gpu_value_is_literal(const struct gpu_value *value)
{
    return value->node == GPU_ABSENT;
}

/* nodes.c: nodes and guards. Arguments are of one class, and vectors among them of one length. */

uint16_t gpu_add_node(struct gpu_builder *builder, struct gpu_node node);
/* An integer wraps to the class of `dtype`, and no further. */
uint16_t gpu_add_constant(struct gpu_builder *builder, enum gpu_dtype dtype,
                          struct gpu_literal literal);
uint16_t gpu_add_integer(struct gpu_builder *builder, enum gpu_dtype dtype, gpu_int128 integer);
static inline uint16_t gpu_add_int64(struct gpu_builder *builder, int64_t integer)
{
    return gpu_add_integer(builder, GPU_INT64, integer);
}
uint16_t gpu_add_real(struct gpu_builder *builder, enum gpu_dtype dtype, double real);
uint16_t gpu_add_unary(struct gpu_builder *builder, enum gpu_operation operation, uint16_t a);
uint16_t gpu_add_binary(struct gpu_builder *builder, enum gpu_operation operation, uint16_t a,
                        uint16_t b);
uint16_t gpu_add_where(struct gpu_builder *builder, uint16_t condition, uint16_t a, uint16_t b);
uint16_t gpu_add_within(struct gpu_builder *builder, uint16_t a, uint16_t low, uint16_t high);
uint16_t gpu_add_not(struct gpu_builder *builder, uint16_t condition);
uint16_t gpu_add_reduction(struct gpu_builder *builder, enum gpu_operation operation, uint16_t a,
                           uint16_t b);
/* It wraps or rounds, and checks nothing. */
uint16_t gpu_add_cast(struct gpu_builder *builder, uint16_t node, enum gpu_dtype dtype);
/* Whether an integer dtype holds the node's values, less any fraction. */
uint16_t gpu_add_fits(struct gpu_builder *builder, uint16_t node, enum gpu_dtype dtype);
uint16_t gpu_add_is_whole(struct gpu_builder *builder, uint16_t node);
/* Whether an integer is near `unwrapped`, which is the same worked out in float64. */
uint16_t gpu_add_is_unwrapped(struct gpu_builder *builder, uint16_t node, uint16_t unwrapped,
                              enum gpu_dtype dtype);

uint16_t gpu_add_grouping(struct gpu_builder *builder, const struct gpu_grouping *grouping);

/* Its term is the one in hand, and its status GPU_BAD_EXPRESSION unless one is set. */
void gpu_add_guard(struct gpu_builder *builder, struct gpu_guard guard);
#define GPU_REQUIRE(builder, holds, ...)                                                           \
    gpu_add_guard(builder, (struct gpu_guard){holds, .message = __VA_ARGS__})
#define GPU_REFUSE(builder, ...)                                                                   \
    GPU_REQUIRE(builder, gpu_add_integer(builder, GPU_BOOL, false), __VA_ARGS__)

/* values.c: values, and how they change dtype. */

struct gpu_value gpu_value_of_literal(struct gpu_literal literal);
struct gpu_value gpu_value_of_node(struct gpu_builder *builder, uint16_t node,
                                   enum gpu_dtype dtype);
/* The same kind of value as `vector`, with other elements and so no keys. */
struct gpu_value gpu_value_with_node(struct gpu_builder *builder, const struct gpu_value *vector,
                                     uint16_t node);
/* NumPy's promotion, in which scalars are weak. */
enum gpu_dtype gpu_values_promote(const struct gpu_value *values, size_t count);
/* As a node of the class of `dtype`. A scalar must be a number that an integer dtype holds. */
uint16_t gpu_value_node(struct gpu_builder *builder, const struct gpu_value *value,
                        enum gpu_dtype dtype);
/* As a node of the class of its own dtype. */
uint16_t gpu_value_own_node(struct gpu_builder *builder, const struct gpu_value *value);
struct gpu_value gpu_value_cast(struct gpu_builder *builder, const struct gpu_value *value,
                                enum gpu_dtype dtype, bool may_wrap);

/* elementwise.c and compare.c */

/* `values` has as many as the operation takes, and may be changed. */
struct gpu_value gpu_build_elementwise(struct gpu_builder *builder, enum gpu_operation operation,
                                       struct gpu_value *values, size_t count);
struct gpu_value gpu_build_binary(struct gpu_builder *builder, enum gpu_operation operation,
                                  struct gpu_value a, struct gpu_value b);
/* The guard of gpu_add_is_unwrapped, for an integer that stands for a float. */
void gpu_require_unwrapped(struct gpu_builder *builder, uint16_t result, uint16_t unwrapped,
                           enum gpu_dtype dtype);
/* The comparison that holds when its arguments change places. */
enum gpu_operation gpu_comparison_mirror(enum gpu_operation comparison);
/* The bool node of a comparison or a test, whose vectors have one length. */
uint16_t gpu_build_test(struct gpu_builder *builder, enum gpu_operation operation,
                        const struct gpu_value *values);

/* indexing.c */

/* None of these four checks its indexes. A gather gives 0 for one that is out of range. */
uint16_t gpu_add_view(struct gpu_builder *builder, uint16_t vector, uint16_t start,
                      uint16_t length);
uint16_t gpu_add_gather(struct gpu_builder *builder, uint16_t vector, uint16_t indexes);
uint16_t gpu_add_compaction(struct gpu_builder *builder, uint16_t vector, uint16_t mask);
/* Of a vector of length 1. */
uint16_t gpu_add_only_element(struct gpu_builder *builder, uint16_t vector);

/* `fits` is the condition under which vectors of these two lengths can be joined. */
void gpu_require_joinable(struct gpu_builder *builder, uint16_t fits, uint16_t left,
                          uint16_t right);

/* It refuses a scalar. */
bool gpu_check_vector(struct gpu_builder *builder, const struct gpu_value *value);

/* Gives the vectors among `values` one length, or fails. */
void gpu_values_join(struct gpu_builder *builder, struct gpu_value *values, size_t count,
                     bool may_broadcast);
struct gpu_value gpu_build_index(struct gpu_builder *builder, const struct gpu_value *vector,
                                 const struct gpu_value *index);
/* A bound that is left out is NULL. */
struct gpu_value gpu_build_slice(struct gpu_builder *builder, const struct gpu_value *vector,
                                 const struct gpu_value *const bounds[3]);
struct gpu_value gpu_build_diff(struct gpu_builder *builder, const struct gpu_value *vector);

/* sources.c */

uint16_t gpu_add_arange(struct gpu_builder *builder, enum gpu_dtype dtype, uint16_t start,
                        uint16_t step, uint16_t length);
/* `cast` is the dtype that the source is cast to directly, or NULL. */
struct gpu_value gpu_build_source(struct gpu_builder *builder, enum gpu_operation operation,
                                  const struct gpu_value *const arguments[],
                                  const enum gpu_dtype *cast);
struct gpu_value gpu_build_list(struct gpu_builder *builder, const struct gpu_value *items,
                                size_t count);

/* functions.c: reductions, and functions that are made of others. */

struct gpu_value gpu_build_function(struct gpu_builder *builder, enum gpu_operation operation,
                                    const struct gpu_value *const arguments[]);
/* Whether `value` equals any of the items, which are scalars, or a single vector of them. */
struct gpu_value gpu_build_isin(struct gpu_builder *builder, const struct gpu_value *value,
                                const struct gpu_value *items, size_t count);

/* kinds/: strings, categories, times, and the integers of columns. */

/* Returns their number in the graph, from 1. NULL gives 0. */
uint32_t gpu_hold_labels(struct gpu_builder *builder, struct gpu_labels *labels);
/* False for a call that is built as for numbers, between the next two. */
bool gpu_kinds_build(struct gpu_builder *builder, enum gpu_operation operation,
                     const struct gpu_value *const arguments[], struct gpu_value *result);
/* Replaces the arguments with the numbers that the operation is to work on, or refuses them. */
void gpu_kinds_adapt(struct gpu_builder *builder, enum gpu_operation operation,
                     const struct gpu_value *arguments[], size_t count);
void gpu_kinds_pass_on(struct gpu_builder *builder, enum gpu_operation operation,
                       const struct gpu_value *const arguments[], struct gpu_value *result);
/* The list, or whether `sought` is in it if that is not NULL. */
struct gpu_value gpu_kinds_build_list(struct gpu_builder *builder, const struct gpu_value *items,
                                      size_t count, const struct gpu_value *sought);
/* Strings become a category, and anything else stays. */
struct gpu_value gpu_kinds_settle(struct gpu_builder *builder, const struct gpu_value *value);
/* Accepts NULL. */
void gpu_kinds_require_number(struct gpu_builder *builder, const struct gpu_value *value);
/* If `value` is a time, and the job has such a date anywhere. It may change the builder's term. */
void gpu_kinds_refuse_unquoted_date(struct gpu_builder *builder, const struct gpu_value *value);

/* analytics/ */

/* One key of a `by`. What is left out is NULL. */
struct gpu_key_call {
    const struct gpu_term *term; /* that its faults are reported at */
    const struct gpu_value *vector;
    const struct gpu_value *bin_count, *low, *high;
    const struct gpu_value *groups;
};

/* `by` and `groups` are in `keys`, and not among the arguments. */
struct gpu_call {
    enum gpu_operation operation;
    const struct gpu_term *term;
    const struct gpu_value *arguments[GPU_MAX_ARGUMENTS];
    size_t key_count;
    struct gpu_key_call keys[2];
};

struct gpu_value gpu_build_analytic(struct gpu_builder *builder, const struct gpu_call *call);
