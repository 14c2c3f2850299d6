/* Comparisons and tests. Integers are never rounded on their way into one. */
#include "gpu/graph/builder.h"
#include "gpu/graph/scalars.h"

enum gpu_operation gpu_comparison_mirror(enum gpu_operation comparison)
{
    switch (comparison) {
    case GPU_LESS:
        return GPU_GREATER;
    case GPU_LESS_EQUAL:
        return GPU_GREATER_EQUAL;
    case GPU_GREATER:
        return GPU_LESS;
    case GPU_GREATER_EQUAL:
        return GPU_LESS_EQUAL;
    default:
        return comparison;
    }
}

static uint16_t add_bound(struct gpu_builder *builder, enum gpu_operation comparison,
                          const struct gpu_value *scalar, enum gpu_dtype dtype, bool is_high)
{
    if (gpu_value_is_literal(scalar))
        return gpu_add_node(
            builder, (struct gpu_node){
                         GPU_NUMBER, dtype, .length = GPU_ABSENT, .is_known = true,
                         .value = gpu_scalar_bound(comparison, scalar->literal, dtype, is_high)});
    return gpu_add_node(builder, (struct gpu_node){GPU_BOUND, dtype, dtype, 1,
                                                   comparison + (is_high ? GPU_HIGH_BOUND : 0),
                                                   GPU_ABSENT, .arguments = {scalar->node}});
}

/* Whatever the scalar is, the integers that pass lie between two of their own class. */
static uint16_t compare_with_scalar(struct gpu_builder *builder, enum gpu_operation comparison,
                                    const struct gpu_value *integers,
                                    const struct gpu_value *scalar)
{
    uint16_t node = gpu_value_own_node(builder, integers);
    enum gpu_dtype dtype = gpu_dtype_class(gpu_node_of(builder, node)->dtype);
    uint16_t low = add_bound(builder, comparison, scalar, dtype, false);
    uint16_t within =
        gpu_add_within(builder, node, low, add_bound(builder, comparison, scalar, dtype, true));
    return comparison == GPU_NOT_EQUAL ? gpu_add_not(builder, within) : within;
}

/* A negative number is less than any uint64, and the others are one. */
static uint16_t compare_with_uint64(struct gpu_builder *builder, enum gpu_operation comparison,
                                    const struct gpu_value *signed_integers,
                                    const struct gpu_value *other)
{
    uint16_t node = gpu_add_cast(builder, signed_integers->node, GPU_INT64);
    uint16_t is_negative =
        gpu_add_binary(builder, GPU_LESS, node, gpu_add_integer(builder, GPU_INT64, 0));
    uint16_t left = gpu_add_cast(builder, node, GPU_UINT64);
    uint16_t holds = gpu_add_binary(builder, comparison, left, gpu_value_own_node(builder, other));
    if (comparison == GPU_LESS || comparison == GPU_LESS_EQUAL || comparison == GPU_NOT_EQUAL)
        return gpu_add_binary(builder, GPU_OR, holds, is_negative);
    return gpu_add_binary(builder, GPU_AND, holds, gpu_add_not(builder, is_negative));
}

static bool is_integer_beside_scalar(const struct gpu_value *value, const struct gpu_value *other)
{
    bool is_of_class = !gpu_value_is_literal(value) || gpu_values_promote(value, 1) != GPU_FLOAT64;
    return !gpu_dtype_is_real(value->dtype) && !other->is_vector && is_of_class;
}

static uint16_t compare(struct gpu_builder *builder, enum gpu_operation comparison,
                        const struct gpu_value *a, const struct gpu_value *b)
{
    if (is_integer_beside_scalar(a, b))
        return compare_with_scalar(builder, comparison, a, b);
    if (is_integer_beside_scalar(b, a))
        return compare_with_scalar(builder, gpu_comparison_mirror(comparison), b, a);
    enum gpu_dtype dtype = gpu_values_promote((struct gpu_value[]){*a, *b}, 2);
    if (gpu_dtype_is_real(dtype) && !gpu_dtype_is_real(a->dtype) && !gpu_dtype_is_real(b->dtype) &&
        a->is_vector && b->is_vector)
        return b->dtype == GPU_UINT64
                   ? compare_with_uint64(builder, comparison, a, b)
                   : compare_with_uint64(builder, gpu_comparison_mirror(comparison), b, a);
    uint16_t left = gpu_value_node(builder, a, dtype);
    return gpu_add_binary(builder, comparison, left, gpu_value_node(builder, b, dtype));
}

uint16_t gpu_build_test(struct gpu_builder *builder, enum gpu_operation operation,
                        const struct gpu_value *values)
{
    if (gpu_operation_rule(operation) == GPU_COMPARING)
        return compare(builder, operation, &values[0], &values[1]);
    uint16_t node = gpu_value_own_node(builder, values);
    if (gpu_dtype_is_real(gpu_node_of(builder, node)->dtype))
        return gpu_add_unary(builder, operation, node);
    /* Every integer tests as 0.0 does. */
    uint16_t of_zero = gpu_add_unary(builder, operation, gpu_add_real(builder, GPU_FLOAT64, 0));
    bool holds = gpu_node_of(builder, of_zero)->value.bits;
    return gpu_add_binary(builder, holds ? GPU_EQUAL : GPU_NOT_EQUAL, node, node);
}
