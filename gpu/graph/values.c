#include <math.h>

#include "gpu/graph/builder.h"

static bool literal_fits(struct gpu_literal literal, enum gpu_dtype dtype)
{
    return literal.integer >= gpu_dtype_lowest(dtype) &&
           literal.integer <= gpu_dtype_highest(dtype);
}

struct gpu_value gpu_value_of_literal(struct gpu_literal literal)
{
    struct gpu_value value = {literal, GPU_ABSENT, .dtype = GPU_INT64};
    if (literal.kind == GPU_REAL) {
        value.dtype = GPU_FLOAT64;
        value.is_whole = literal.real == floor(literal.real);
    } else if (literal.kind == GPU_LOGICAL) {
        value.dtype = GPU_BOOL;
        value.is_condition = true;
    }
    return value;
}

struct gpu_value gpu_value_of_node(struct gpu_builder *builder, uint16_t node, enum gpu_dtype dtype)
{
    if (dtype == GPU_BOOL)
        node = gpu_add_cast(builder, node, GPU_BOOL);
    return (struct gpu_value){.node = node,
                              dtype,
                              .is_vector = gpu_node_is_vector(gpu_node_of(builder, node)),
                              .is_condition = dtype == GPU_BOOL};
}

struct gpu_value gpu_value_with_node(struct gpu_builder *builder, const struct gpu_value *vector,
                                     uint16_t node)
{
    struct gpu_value value = *vector;
    value.node = node;
    value.is_vector = gpu_node_is_vector(gpu_node_of(builder, node));
    value.grouping = 0;
    return value;
}

static bool all_fit(const struct gpu_value *scalars, size_t count, enum gpu_dtype dtype)
{
    for (const struct gpu_value *scalar = scalars; scalar < scalars + count; scalar++) {
        bool is_whole_literal = gpu_value_is_literal(scalar) && scalar->literal.kind == GPU_SIGNED;
        if (is_whole_literal ? !literal_fits(scalar->literal, dtype)
                             : !gpu_dtype_holds(dtype, scalar->dtype))
            return false;
    }
    return true;
}

static enum gpu_dtype promote_scalars(const struct gpu_value *scalars, size_t count)
{
    bool is_logical = true;
    for (size_t index = 0; index < count; index++)
        is_logical &= scalars[index].dtype == GPU_BOOL;
    if (is_logical)
        return GPU_BOOL;
    if (all_fit(scalars, count, GPU_INT64))
        return GPU_INT64;
    return all_fit(scalars, count, GPU_UINT64) ? GPU_UINT64 : GPU_FLOAT64;
}

enum gpu_dtype gpu_values_promote(const struct gpu_value *values, size_t count)
{
    enum gpu_dtype common = GPU_BOOL;
    bool has_vector = false;
    for (size_t index = 0; index < count; index++) {
        has_vector |= values[index].is_vector;
        if (values[index].is_vector)
            common = gpu_dtype_promote(common, values[index].dtype);
    }
    if (!has_vector)
        return promote_scalars(values, count);
    for (size_t index = 0; index < count; index++) {
        if (gpu_dtype_is_real(values[index].dtype) && !gpu_dtype_is_real(common))
            common = GPU_FLOAT64;
        else if (values[index].dtype != GPU_BOOL && common == GPU_BOOL)
            common = GPU_INT64;
    }
    return common;
}

uint16_t gpu_value_own_node(struct gpu_builder *builder, const struct gpu_value *value)
{
    return gpu_value_is_literal(value)
               ? gpu_add_constant(builder, promote_scalars(value, 1), value->literal)
               : gpu_add_cast(builder, value->node, value->dtype);
}

uint16_t gpu_value_node(struct gpu_builder *builder, const struct gpu_value *value,
                        enum gpu_dtype dtype)
{
    bool is_literal = gpu_value_is_literal(value);
    bool is_safe =
        !gpu_dtype_is_integer(dtype) || value->is_vector ||
        (is_literal && value->literal.kind != GPU_REAL && literal_fits(value->literal, dtype));
    if (is_safe)
        return is_literal ? gpu_add_constant(builder, dtype, value->literal)
                          : gpu_add_cast(builder, value->node, dtype);
    uint16_t node = gpu_value_own_node(builder, value);
    uint16_t fits = is_literal && value->literal.kind != GPU_REAL
                        ? gpu_add_integer(builder, GPU_BOOL, false)
                        : gpu_add_fits(builder, node, dtype);
    GPU_REQUIRE(builder, gpu_add_binary(builder, GPU_AND, fits, gpu_add_is_whole(builder, node)),
                "$f is given $0, which is not a whole number that $t holds. Cast the vector to a "
                "wider dtype first, as in float64(x).",
                dtype, {node});
    return gpu_add_cast(builder, node, dtype);
}

struct gpu_value gpu_value_cast(struct gpu_builder *builder, const struct gpu_value *value,
                                enum gpu_dtype dtype, bool may_wrap)
{
    bool is_literal = gpu_value_is_literal(value);
    if (is_literal && !gpu_dtype_is_integer(dtype))
        return gpu_value_of_node(builder, gpu_add_constant(builder, dtype, value->literal), dtype);
    uint16_t node = is_literal ? gpu_value_own_node(builder, value) : value->node;
    bool is_checked = gpu_dtype_is_real(value->dtype) || is_literal || !may_wrap;
    if (gpu_dtype_is_integer(dtype) && is_checked) {
        bool is_too_long =
            is_literal && value->literal.kind == GPU_SIGNED && !literal_fits(value->literal, dtype);
        GPU_REQUIRE(builder,
                    is_too_long ? gpu_add_integer(builder, GPU_BOOL, false)
                                : gpu_add_fits(builder, node, dtype),
                    value->is_vector
                        ? "$f meets NaN, or a number out of the range of $t. Limit the "
                          "vector first, with nan_to_num and clip."
                        : "$f is given $0, which is out of the range of $t.",
                    dtype, {node});
    }
    return gpu_value_of_node(builder, gpu_add_cast(builder, node, dtype), dtype);
}
