#include <math.h>
#include <string.h>

#include "gpu/graph/builder.h"

uint16_t gpu_add_node(struct gpu_builder *builder, struct gpu_node node)
{
    uint16_t number = builder->status ? 0 : gpu_graph_add(builder->graph, &node);
    if (number != GPU_ABSENT)
        return number;
    builder->status = gpu_fail_allocation(builder->error);
    return 0;
}

uint16_t gpu_add_constant(struct gpu_builder *builder, enum gpu_dtype dtype,
                          struct gpu_literal literal)
{
    struct gpu_node node = {GPU_NUMBER, dtype, .length = GPU_ABSENT, .is_known = true};
    if (dtype == GPU_FLOAT32) {
        node.value.short_real = (float)gpu_literal_real(literal);
    } else if (gpu_dtype_is_real(dtype)) {
        node.dtype = GPU_FLOAT64;
        node.value.real = gpu_literal_real(literal);
    } else if (dtype == GPU_BOOL) {
        node.value.bits = gpu_literal_real(literal) != 0;
    } else {
        node.value.bits = gpu_dtype_class(dtype) == GPU_INT32 ? (uint32_t)literal.integer
                                                              : (uint64_t)literal.integer;
    }
    uint16_t number = gpu_add_node(builder, node);
    return node.dtype == dtype ? number : gpu_add_cast(builder, number, dtype);
}

uint16_t gpu_add_integer(struct gpu_builder *builder, enum gpu_dtype dtype, gpu_int128 integer)
{
    return gpu_add_constant(builder, dtype, (struct gpu_literal){GPU_SIGNED, .integer = integer});
}

uint16_t gpu_add_real(struct gpu_builder *builder, enum gpu_dtype dtype, double real)
{
    return gpu_add_constant(builder, dtype, (struct gpu_literal){GPU_REAL, .real = real});
}

/* It takes its length from its arguments. */
static uint16_t add_step(struct gpu_builder *builder, struct gpu_node node)
{
    node.length = GPU_ABSENT;
    for (size_t position = 0; position < node.argument_count; position++) {
        const struct gpu_node *argument = gpu_node_of(builder, node.arguments[position]);
        if (gpu_node_is_vector(argument))
            node.length = argument->length;
    }
    return gpu_add_node(builder, node);
}

static enum gpu_dtype find_result_dtype(const struct gpu_builder *builder,
                                        enum gpu_operation operation, uint16_t a, uint16_t b)
{
    enum gpu_rule rule = gpu_operation_rule(operation);
    if (rule == GPU_COMPARING || rule == GPU_TESTING)
        return GPU_BOOL;
    bool keeps_range = rule == GPU_PICKING || rule == GPU_ROUNDING ||
                       (rule == GPU_BITWISE && operation != GPU_INVERT);
    return keeps_range && gpu_dtype_of(builder, a) == gpu_dtype_of(builder, b)
               ? gpu_dtype_of(builder, a)
               : gpu_class_of(builder, a);
}

uint16_t gpu_add_unary(struct gpu_builder *builder, enum gpu_operation operation, uint16_t a)
{
    return add_step(builder,
                    (struct gpu_node){operation, find_result_dtype(builder, operation, a, a),
                                      gpu_class_of(builder, a), 1, .arguments = {a}});
}

uint16_t gpu_add_binary(struct gpu_builder *builder, enum gpu_operation operation, uint16_t a,
                        uint16_t b)
{
    return add_step(builder,
                    (struct gpu_node){operation, find_result_dtype(builder, operation, a, b),
                                      gpu_class_of(builder, a), 2, .arguments = {a, b}});
}

uint16_t gpu_add_where(struct gpu_builder *builder, uint16_t condition, uint16_t a, uint16_t b)
{
    return add_step(builder,
                    (struct gpu_node){GPU_WHERE, find_result_dtype(builder, GPU_WHERE, a, b),
                                      gpu_class_of(builder, a), 3, .arguments = {condition, a, b}});
}

uint16_t gpu_add_within(struct gpu_builder *builder, uint16_t a, uint16_t low, uint16_t high)
{
    return add_step(builder, (struct gpu_node){GPU_WITHIN, GPU_BOOL, gpu_class_of(builder, a), 3,
                                               .arguments = {a, low, high}});
}

uint16_t gpu_add_not(struct gpu_builder *builder, uint16_t condition)
{
    return gpu_add_binary(builder, GPU_XOR, condition, gpu_add_integer(builder, GPU_BOOL, true));
}

uint16_t gpu_add_reduction(struct gpu_builder *builder, enum gpu_operation operation, uint16_t a,
                           uint16_t b)
{
    enum gpu_dtype computed_as = gpu_class_of(builder, a);
    bool is_real = gpu_dtype_is_real(computed_as) || operation == GPU_REAL_SUM ||
                   operation == GPU_STD || operation == GPU_SQUARES;
    enum gpu_dtype whole = computed_as == GPU_UINT64 ? GPU_UINT64 : GPU_INT64;
    bool is_pair = operation == GPU_DOT;
    if (operation == GPU_SUM && !is_real &&
        gpu_dtype_bytes(gpu_dtype_of(builder, a)) <= sizeof(int16_t))
        operation = GPU_SHORT_SUM;
    /* It then reads the same operand as the vector's other reductions, and can join their step. */
    if (operation == GPU_SUM && is_real && gpu_node_of(builder, a)->operation == GPU_ABS) {
        operation = GPU_MAGNITUDES;
        a = gpu_node_of(builder, a)->arguments[0];
    }
    return gpu_add_node(builder, (struct gpu_node){operation,
                                                   is_real ? GPU_FLOAT64 : whole,
                                                   computed_as,
                                                   1 + is_pair,
                                                   .length = GPU_ABSENT,
                                                   {a, is_pair ? b : 0}});
}

static uint16_t convert(struct gpu_builder *builder, uint16_t node, enum gpu_dtype dtype)
{
    return add_step(builder,
                    (struct gpu_node){GPU_CONVERT, gpu_dtype_class(dtype),
                                      gpu_class_of(builder, node), 1, dtype, .arguments = {node}});
}

uint16_t gpu_add_cast(struct gpu_builder *builder, uint16_t node, enum gpu_dtype dtype)
{
    enum gpu_dtype from = gpu_dtype_of(builder, node);
    enum gpu_dtype to_class = gpu_dtype_class(dtype);
    if (from == dtype)
        return node;
    if (dtype == GPU_BOOL) {
        struct gpu_node zero = {GPU_NUMBER, gpu_dtype_class(from), .length = GPU_ABSENT,
                                .is_known = true};
        return gpu_add_binary(builder, GPU_NOT_EQUAL, node, gpu_add_node(builder, zero));
    }
    /* By way of a plain float32, it would be rounded twice. */
    if (to_class == GPU_FLOAT32 && dtype != to_class && !gpu_dtype_holds(GPU_FLOAT32, from))
        node = convert(builder, node, GPU_FLOAT16);
    else if (gpu_dtype_class(from) != to_class)
        node = convert(builder, node, to_class);
    if (dtype == to_class || gpu_dtype_holds(dtype, from))
        return node;
    return add_step(builder, (struct gpu_node){GPU_NARROW, dtype, dtype, 1, .arguments = {node}});
}

uint16_t gpu_add_fits(struct gpu_builder *builder, uint16_t node, enum gpu_dtype dtype)
{
    enum gpu_dtype own = gpu_class_of(builder, node);
    gpu_int128 low = gpu_dtype_lowest(dtype);
    gpu_int128 high = gpu_dtype_highest(dtype);
    if (gpu_dtype_holds(dtype, gpu_dtype_of(builder, node)))
        return gpu_add_integer(builder, GPU_BOOL, true);
    if (!gpu_dtype_is_real(own)) {
        low = low > gpu_dtype_lowest(own) ? low : gpu_dtype_lowest(own);
        high = high < gpu_dtype_highest(own) ? high : gpu_dtype_highest(own);
        uint16_t low_node = gpu_add_integer(builder, own, low);
        return gpu_add_within(builder, node, low_node, gpu_add_integer(builder, own, high));
    }
    /* Both bounds are powers of two, or zero, so that any float holds them. */
    uint16_t whole = gpu_add_unary(builder, GPU_TRUNC, node);
    uint16_t above =
        gpu_add_binary(builder, GPU_GREATER_EQUAL, whole, gpu_add_integer(builder, own, low));
    uint16_t below =
        gpu_add_binary(builder, GPU_LESS, whole, gpu_add_integer(builder, own, high + 1));
    return gpu_add_binary(builder, GPU_AND, above, below);
}

uint16_t gpu_add_is_whole(struct gpu_builder *builder, uint16_t node)
{
    if (!gpu_dtype_is_real(gpu_dtype_of(builder, node)))
        return gpu_add_integer(builder, GPU_BOOL, true);
    return gpu_add_binary(builder, GPU_EQUAL, node, gpu_add_unary(builder, GPU_TRUNC, node));
}

/* Wrapping moves a number by the dtype's whole range, and rounding by far less. */
uint16_t gpu_add_is_unwrapped(struct gpu_builder *builder, uint16_t node, uint16_t unwrapped,
                              enum gpu_dtype dtype)
{
    uint16_t gap =
        gpu_add_binary(builder, GPU_SUBTRACT, unwrapped, gpu_add_cast(builder, node, GPU_FLOAT64));
    uint16_t size = gpu_add_unary(builder, GPU_ABS, gap);
    uint16_t most = gpu_add_integer(builder, GPU_FLOAT64, gpu_dtype_highest(dtype));
    return gpu_add_binary(builder, GPU_LESS, size, most);
}

uint16_t gpu_add_grouping(struct gpu_builder *builder, const struct gpu_grouping *grouping)
{
    struct gpu_graph *graph = builder->graph;
    for (size_t index = 0; index < graph->grouping_count; index++) {
        if (memcmp(&graph->groupings[index], grouping, sizeof *grouping) == 0)
            return (uint16_t)(index + 1);
    }
    struct gpu_grouping *groupings = base_arena_grow(graph->script->arena, graph->groupings,
                                                     graph->grouping_count, sizeof *groupings);
    if (!groupings) {
        builder->status = gpu_fail_allocation(builder->error);
        return 0;
    }
    graph->groupings = groupings;
    groupings[graph->grouping_count++] = *grouping;
    return (uint16_t)graph->grouping_count;
}

void gpu_add_guard(struct gpu_builder *builder, struct gpu_guard guard)
{
    struct gpu_graph *graph = builder->graph;
    const struct gpu_node *condition = gpu_node_of(builder, guard.condition);
    if (builder->status || (condition->is_known && condition->value.bits))
        return;
    guard.term = builder->term;
    guard.status = guard.status ? guard.status : GPU_BAD_EXPRESSION;
    if (condition->is_known) {
        builder->status = gpu_guard_fail(graph, &guard, builder->error);
        return;
    }
    for (size_t number = 0; number < graph->guard_count; number++) {
        if (graph->guards[number].condition == guard.condition)
            return;
    }
    struct gpu_guard *guards =
        base_arena_grow(graph->script->arena, graph->guards, graph->guard_count, sizeof *guards);
    if (!guards) {
        builder->status = gpu_fail_allocation(builder->error);
        return;
    }
    graph->guards = guards;
    guards[graph->guard_count++] = guard;
}
