/* What a job computes, as typed nodes. Each is one step, one reduction or one scalar, and equal
 * nodes are one node. One thread at a time. */
#pragma once

#include "gpu/expr/script.h"
#include "gpu/steps/pass.h"

enum { GPU_NODE_ARGUMENTS = 8 };

/* A node comes after its arguments and its length. They are as for its step, but for these:
 *
 * a source  has its constants as arguments.
 * NAME      has the name's number as `detail`.
 * VIEW      is the stretch from its first argument on, of its second.
 * GATHER    has the vector that it reads as its third argument, and COMPACT its offsets.
 * COUNT_RUNS stands for those offsets.
 * LOOKUP and SEARCH have their table as the third argument.
 * FILTER    has its bounds and then the filter before it, and MASK its constant and then its
 * filter. A tally has its filter as the third argument. Node 0 stands for none. SAME      may be
 * shorter than its argument, which is then read no further. STD       is the sum of the squared
 * distances from the mean if `detail` is set. a routine has its input first. `detail` is its
 * reduction, or says that it is descending. WINDOW then has its width and ddof, and MATVEC its
 * width and vector. SLICE     is a slice's start, or its length if `detail` is set, from a length
 * and three bounds. BOUND     is the low end of what passes the comparison `detail` with its
 * argument, or the high end if GPU_HIGH_BOUND is added. */
struct gpu_node {
    uint8_t operation;
    uint8_t dtype;       /* holds its values; a condition is bool */
    uint8_t computed_as; /* the dtype of its step */
    uint8_t argument_count;
    uint16_t detail;
    uint16_t length; /* an int64 scalar, or GPU_ABSENT for a scalar */
    uint16_t arguments[GPU_NODE_ARGUMENTS];
    union gpu_number value; /* in the class of `dtype`; only a known scalar has one */
    bool is_known;
    uint16_t next_in_bucket;
};

enum {
    GPU_HIGH_BOUND = 0x100,
    GPU_GRAPH_BUCKETS = 128,
    GPU_MAX_KEYS = 3, /* a list of quantiles, by a pair */
};

/* A condition that must hold everywhere, or the job fails. */
struct gpu_guard {
    uint16_t condition;
    enum gpu_status status;
    /* $f stands for the term's name, $t for `dtype`, and $0 and $1 for the scalars in `shown`. */
    const char *message;
    enum gpu_dtype dtype;
    uint16_t shown[2];
    const struct gpu_term *term;
};

/* What the elements of a grouped vector stand for, along one of its dimensions. */
struct gpu_key {
    uint16_t node; /* of the class of `dtype` */
    uint8_t dtype;
    bool is_edges;
    uint32_t label_set; /* that its elements are codes into, counted from 1; or 0 */
};

struct gpu_grouping {
    uint32_t key_count;
    struct gpu_key keys[GPU_MAX_KEYS];
};

struct gpu_output {
    uint16_t node;     /* of the class of `dtype` */
    uint16_t grouping; /* counted from 1, or 0 for none */
    enum gpu_dtype dtype;
    bool is_condition;
    bool is_unchanged; /* it has a name, and is a resident vector as that is */
    enum gpu_column_kind kind;
    struct gpu_labels *labels;
};

/* A vector that building the graph has worked out. To nodes and plans it is one more name, after
 * those of the script. */
struct gpu_list {
    const int32_t *numbers;
    size_t count;
};

struct gpu_label_set {
    struct gpu_labels *labels;
    uint32_t number; /* from 1, of the first set that has the same labels */
};

struct gpu_graph {
    const struct gpu_script *script;
    struct gpu_node *nodes;
    struct gpu_guard *guards;
    struct gpu_grouping *groupings;
    size_t grouping_count;
    struct gpu_list *lists;
    size_t list_count;
    struct gpu_label_set *label_sets; /* it holds a reference to all that it uses */
    size_t label_set_count;
    size_t node_count;
    size_t guard_count;
    size_t longest_length; /* that any vector can have */
    uint16_t buckets[GPU_GRAPH_BUCKETS];
    struct gpu_output outputs[GPU_MAX_RESULTS];
};

void gpu_graph_init(struct gpu_graph *graph, const struct gpu_script *script);

void gpu_graph_fini(struct gpu_graph *graph);

/* The number of the node that equals `node`, which it adds if need be. A scalar is known at once if
 * its arguments are. GPU_ABSENT when out of room. */
uint16_t gpu_graph_add(struct gpu_graph *graph, const struct gpu_node *node);

void gpu_graph_finish_reduction(struct gpu_graph *graph, uint16_t reduction,
                                const struct gpu_partial *total);

/* Works out the scalars that reductions have made ready, and fails if a guard on one does. */
MUST_CHECK enum gpu_status gpu_graph_settle(struct gpu_graph *graph, struct gpu_error *error);

enum gpu_status gpu_guard_fail(const struct gpu_graph *graph, const struct gpu_guard *guard,
                               struct gpu_error *error);

/* Of a known scalar. */
struct gpu_literal gpu_node_literal(const struct gpu_node *node);

/* The most that a length can be, as far as is known now. */
static inline size_t gpu_graph_most_length(const struct gpu_graph *graph, uint16_t length)
{
    const struct gpu_node *node = &graph->nodes[length];
    return node->is_known ? node->value.bits : graph->longest_length;
}

static inline bool gpu_node_reads_table(const struct gpu_node *node)
{
    return node->operation == GPU_GATHER || node->operation == GPU_LOOKUP ||
           node->operation == GPU_SEARCH;
}

/* Of a FILTER, a MASK or a tally, and otherwise 0. */
static inline uint16_t gpu_node_filter(const struct gpu_node *node)
{
    bool has_one = node->operation == GPU_FILTER || node->operation == GPU_MASK ||
                   gpu_operation_is_tally(node->operation);
    return has_one ? node->arguments[node->argument_count - 1] : 0;
}

static inline bool gpu_node_is_vector(const struct gpu_node *node)
{
    return node->length != GPU_ABSENT;
}
