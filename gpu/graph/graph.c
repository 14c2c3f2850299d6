#include "gpu/graph/graph.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "gpu/graph/scalars.h"

void gpu_graph_fini(struct gpu_graph *graph)
{
    for (size_t index = 0; index < graph->label_set_count; index++)
        gpu_labels_release(graph->label_sets[index].labels);
}

void gpu_graph_init(struct gpu_graph *graph, const struct gpu_script *script)
{
    graph->script = script;
    graph->nodes = NULL;
    graph->guards = NULL;
    graph->groupings = NULL;
    graph->lists = NULL;
    graph->label_sets = NULL;
    graph->list_count = graph->label_set_count = 0;
    graph->grouping_count = graph->node_count = graph->guard_count = graph->longest_length = 0;
    memset(graph->buckets, 0xff, sizeof graph->buckets);
}

static void fold(struct gpu_graph *graph, struct gpu_node *node)
{
    if (node->is_known || gpu_node_is_vector(node))
        return;
    for (size_t position = 0; position < node->argument_count; position++) {
        if (!graph->nodes[node->arguments[position]].is_known)
            return;
    }
    node->value = gpu_scalar_evaluate(graph, node);
    node->is_known = true;
}

uint16_t gpu_graph_add(struct gpu_graph *graph, const struct gpu_node *node)
{
    struct gpu_node added = *node;
    fold(graph, &added);
    /* Scalars of one value are one node however they came about, so lengths compare by number. */
    if (added.is_known)
        added = (struct gpu_node){GPU_NUMBER, added.dtype, .length = GPU_ABSENT,
                                  .value = added.value, .is_known = true};
    uint64_t key[4];
    _Static_assert(sizeof key == offsetof(struct gpu_node, is_known), "it has all that counts");
    memcpy(key, &added, sizeof key);
    uint64_t hash = (key[0] + 3 * key[1] + 5 * key[2] + 7 * key[3]) * UINT64_C(0x9e3779b97f4a7c15);
    uint16_t *bucket = &graph->buckets[(hash >> 57) % GPU_GRAPH_BUCKETS];
    for (uint16_t number = *bucket; number != GPU_ABSENT;
         number = graph->nodes[number].next_in_bucket) {
        if (memcmp((const char *)&graph->nodes[number], key, sizeof key) == 0)
            return number;
    }
    struct gpu_node *nodes =
        graph->node_count < GPU_ABSENT
            ? base_arena_grow(graph->script->arena, graph->nodes, graph->node_count, sizeof *nodes)
            : NULL;
    if (!nodes)
        return GPU_ABSENT;
    graph->nodes = nodes;
    added.next_in_bucket = *bucket;
    nodes[graph->node_count] = added;
    return *bucket = (uint16_t)graph->node_count++;
}

void gpu_graph_finish_reduction(struct gpu_graph *graph, uint16_t reduction,
                                const struct gpu_partial *total)
{
    struct gpu_node *node = &graph->nodes[reduction];
    node->is_known = true;
    node->value = total->value;
    if (node->operation == GPU_STD)
        node->value.real = !total->count  ? NAN
                           : node->detail ? total->squares
                                          : sqrt(total->squares / total->count);
}

enum gpu_status gpu_graph_settle(struct gpu_graph *graph, struct gpu_error *error)
{
    for (size_t number = 0; number < graph->node_count; number++)
        fold(graph, &graph->nodes[number]);
    for (size_t number = 0; number < graph->guard_count; number++) {
        const struct gpu_node *condition = &graph->nodes[graph->guards[number].condition];
        if (condition->is_known && !condition->value.bits)
            return gpu_guard_fail(graph, &graph->guards[number], error);
    }
    return GPU_OK;
}

struct gpu_literal gpu_node_literal(const struct gpu_node *node)
{
    union gpu_number value = node->value;
    switch (gpu_dtype_class(node->dtype)) {
    case GPU_FLOAT32:
        return (struct gpu_literal){GPU_REAL, .real = value.short_real};
    case GPU_FLOAT64:
        return (struct gpu_literal){GPU_REAL, .real = value.real};
    case GPU_INT32:
        return (struct gpu_literal){node->dtype == GPU_BOOL ? GPU_LOGICAL : GPU_SIGNED,
                                    .integer = value.short_integer};
    case GPU_INT64:
        return (struct gpu_literal){GPU_SIGNED, .integer = value.integer};
    default:
        return (struct gpu_literal){GPU_SIGNED, .integer = value.bits};
    }
}

static void append_scalar(struct gpu_error *error, const struct gpu_node *node)
{
    struct gpu_literal literal = gpu_node_literal(node);
    if (literal.kind == GPU_REAL)
        TEXT_APPEND(error->message, "%.17g", literal.real);
    else
        TEXT_APPEND(error->message, "%s%llu", literal.integer < 0 ? "-" : "",
                    (unsigned long long)(literal.integer < 0 ? -literal.integer : literal.integer));
}

static void append_name(struct gpu_error *error, const struct gpu_script *script,
                        const struct gpu_term *term)
{
    int length = 0;
    const char *name = gpu_operation_name(term->operation, &length);
    if (term->operation == GPU_CAST)
        TEXT_APPEND(error->message, "%s", gpu_dtype_name(term->detail));
    else if (term->operation == GPU_NAME)
        TEXT_APPEND(error->message, "%s", script->names[term->detail].text);
    else if (term->operation == GPU_INDEX || term->operation == GPU_SLICE ||
             term->operation == GPU_LIST)
        TEXT_APPEND(error->message, "[]");
    else
        TEXT_APPEND(error->message, "%.*s", length, name);
}

enum gpu_status gpu_guard_fail(const struct gpu_graph *graph, const struct gpu_guard *guard,
                               struct gpu_error *error)
{
    error->position = gpu_term_position(graph->script, guard->term);
    error->message[0] = '\0';
    for (const char *next = guard->message; *next;) {
        int plain = (int)strcspn(next, "$");
        if (plain > 0)
            TEXT_APPEND(error->message, "%.*s", plain, next);
        else if (next[1] == 'f')
            append_name(error, graph->script, guard->term);
        else if (next[1] == 't')
            TEXT_APPEND(error->message, "%s", gpu_dtype_name(guard->dtype));
        else
            append_scalar(error, &graph->nodes[guard->shown[next[1] - '0']]);
        next += plain > 0 ? plain : 2;
    }
    return guard->status;
}
