/* Reductions, and functions that are made of other operations. */
#include <math.h>

#include "gpu/graph/builder.h"
#include "gpu/steps/apply.h"

static struct gpu_value real_literal(double real)
{
    return gpu_value_of_literal((struct gpu_literal){GPU_REAL, .real = real});
}

static struct gpu_value integer_literal(gpu_int128 integer)
{
    return gpu_value_of_literal((struct gpu_literal){GPU_SIGNED, .integer = integer});
}

/* A condition is counted in integers whatever its dtype, so a mask's count is the same node. */
static struct gpu_value reduce(struct gpu_builder *builder, enum gpu_operation operation,
                               const struct gpu_value *vector)
{
    uint16_t node = vector->is_condition ? vector->node : gpu_value_own_node(builder, vector);
    uint16_t total = gpu_add_reduction(builder, operation, node, 0);
    if (gpu_dtype_is_real(vector->dtype))
        total = gpu_add_cast(builder, total, GPU_FLOAT64);
    return gpu_value_of_node(builder, total, gpu_node_of(builder, total)->dtype);
}

static struct gpu_value build_mean(struct gpu_builder *builder, const struct gpu_value *vector,
                                   uint16_t length)
{
    /* Any number of narrower integers that a device can hold add up within int64. */
    bool may_wrap = gpu_dtype_is_integer(vector->dtype) &&
                    gpu_dtype_bytes(vector->dtype) >= sizeof(int32_t) && !vector->is_condition;
    uint16_t sum = gpu_add_cast(
        builder, reduce(builder, may_wrap ? GPU_REAL_SUM : GPU_SUM, vector).node, GPU_FLOAT64);
    uint16_t mean =
        gpu_add_binary(builder, GPU_DIVIDE, sum, gpu_add_cast(builder, length, GPU_FLOAT64));
    return gpu_value_of_node(builder, mean, GPU_FLOAT64);
}

static struct gpu_value build_dot(struct gpu_builder *builder, struct gpu_value pair[2])
{
    gpu_values_join(builder, pair, 2, false);
    enum gpu_dtype dtype = gpu_values_promote(pair, 2);
    uint16_t a = gpu_value_node(builder, &pair[0], dtype);
    uint16_t b = gpu_value_node(builder, &pair[1], dtype);
    bool is_square = a == b && gpu_dtype_is_real(dtype);
    uint16_t total = gpu_add_reduction(builder, is_square ? GPU_SQUARES : GPU_DOT, a, b);
    struct gpu_value value = gpu_value_of_node(builder, total, gpu_node_of(builder, total)->dtype);
    value.stands_for_float = pair[0].stands_for_float || pair[1].stands_for_float;
    if (value.stands_for_float) {
        uint16_t real_a = gpu_add_cast(builder, a, GPU_FLOAT64);
        uint16_t real_b = gpu_add_cast(builder, b, GPU_FLOAT64);
        gpu_require_unwrapped(builder, total, gpu_add_reduction(builder, GPU_DOT, real_a, real_b),
                              GPU_INT64);
    }
    return value;
}

static struct gpu_value build_reduction(struct gpu_builder *builder, enum gpu_operation operation,
                                        const struct gpu_value *const arguments[])
{
    const struct gpu_value *vector = arguments[0];
    const struct gpu_value *other = operation == GPU_DOT ? arguments[1] : vector;
    if (!gpu_check_vector(builder, vector) || !gpu_check_vector(builder, other))
        return *vector;
    uint16_t length = gpu_node_of(builder, vector->node)->length;
    switch (operation) {
    case GPU_LEN:
        return gpu_node_of(builder, length)->is_known
                   ? gpu_value_of_literal(gpu_node_literal(gpu_node_of(builder, length)))
                   : gpu_value_of_node(builder, length, GPU_INT64);
    case GPU_MEAN:
        return build_mean(builder, vector, length);
    case GPU_NORM:
        return gpu_value_of_node(
            builder, gpu_add_unary(builder, GPU_SQRT, reduce(builder, GPU_SQUARES, vector).node),
            GPU_FLOAT64);
    case GPU_DOT:
        return build_dot(builder, (struct gpu_value[]){*vector, *other});
    case GPU_MIN:
    case GPU_MAX:
        GPU_REQUIRE(builder, gpu_add_cast(builder, length, GPU_BOOL), "An empty vector has no $f.");
        break;
    default:
        break;
    }
    struct gpu_value value = reduce(builder, operation, vector);
    value.stands_for_float = vector->stands_for_float && !gpu_dtype_is_real(value.dtype);
    if (value.stands_for_float && operation == GPU_SUM)
        gpu_require_unwrapped(builder, value.node, reduce(builder, GPU_REAL_SUM, vector).node,
                              GPU_INT64);
    return value;
}

/* As in NumPy, a bound that lies beyond an integer dtype is no bound. */
static struct gpu_value limit(struct gpu_builder *builder, enum gpu_operation operation,
                              struct gpu_value value, struct gpu_value bound)
{
    if (value.is_vector && gpu_dtype_is_integer(value.dtype) && !bound.is_vector &&
        gpu_dtype_is_integer(bound.dtype)) {
        bool is_low = operation == GPU_MAXIMUM;
        gpu_int128 end = is_low ? gpu_dtype_lowest(value.dtype) : gpu_dtype_highest(value.dtype);
        bool may_lie_beyond =
            is_low ? gpu_dtype_lowest(bound.dtype) < end : gpu_dtype_highest(bound.dtype) > end;
        if (may_lie_beyond || gpu_value_is_literal(&bound))
            bound = gpu_build_binary(builder, operation, bound, integer_literal(end));
    }
    return gpu_build_binary(builder, operation, value, bound);
}

static struct gpu_value build_clip(struct gpu_builder *builder,
                                   const struct gpu_value *const arguments[])
{
    struct gpu_value all[] = {*arguments[0], *arguments[1], *arguments[2]};
    /* All three are promoted together, so that a scalar bound stays weak beside the other. */
    enum gpu_dtype dtype = gpu_values_promote(all, COUNT_OF(all));
    if (builder->rules != GPU_ORIGINAL_RULES && all[0].is_vector && all[0].dtype != dtype)
        all[0] = gpu_value_cast(builder, &all[0], dtype, true);
    return limit(builder, GPU_MINIMUM, limit(builder, GPU_MAXIMUM, all[0], all[1]), all[2]);
}

/* As numpy.round, which scales, rounds and scales back. */
static struct gpu_value round_to_decimals(struct gpu_builder *builder, struct gpu_value value,
                                          const struct gpu_value *decimals)
{
    if (!gpu_value_is_literal(decimals) || decimals->literal.kind != GPU_SIGNED) {
        GPU_REFUSE(builder, "The decimals of round must be an integer, with no vector in it.");
        return value;
    }
    double places = gpu_literal_real(decimals->literal);
    if (places == 0 || (places > 0 && !gpu_dtype_is_real(value.dtype)))
        return gpu_build_elementwise(builder, GPU_ROUND, &value, 1);
    struct gpu_value scale = real_literal(pow(10, fabs(places)));
    struct gpu_value scaled =
        gpu_build_binary(builder, places > 0 ? GPU_MULTIPLY : GPU_DIVIDE, value, scale);
    scaled = gpu_build_elementwise(builder, GPU_ROUND, &scaled, 1);
    scaled = gpu_build_binary(builder, places > 0 ? GPU_DIVIDE : GPU_MULTIPLY, scaled, scale);
    if (gpu_dtype_is_real(value.dtype))
        return scaled;
    if (gpu_dtype_is_integer(value.dtype))
        GPU_REQUIRE(
            builder, gpu_add_fits(builder, gpu_value_own_node(builder, &scaled), value.dtype),
            "round gives a number that $t cannot hold. Cast to a wider dtype first.", value.dtype);
    return gpu_value_cast(builder, &scaled, value.dtype, false);
}

/* The finite float whose bits come just before those of infinity. */
static double find_largest(struct gpu_builder *builder, enum gpu_dtype dtype)
{
    struct gpu_node node = *gpu_node_of(builder, gpu_add_real(builder, dtype, INFINITY));
    uint64_t element = 0;
    gpu_elements_narrow(dtype, &node.value, &element, 1);
    element--;
    gpu_elements_widen(dtype, &element, &node.value, 1);
    return gpu_node_literal(&node).real;
}

static struct gpu_value build_nan_to_num(struct gpu_builder *builder,
                                         const struct gpu_value *const arguments[])
{
    const struct gpu_value *value = arguments[0];
    enum gpu_dtype dtype = value->dtype;
    if (!gpu_dtype_is_real(dtype) || value->is_condition)
        return *value;
    double largest = find_largest(builder, dtype);
    const double odd[] = {NAN, INFINITY, -INFINITY};
    const double defaults[] = {0, largest, -largest};
    uint16_t original = gpu_value_own_node(builder, value);
    uint16_t node = original;
    for (size_t index = 0; index < COUNT_OF(odd); index++) {
        struct gpu_value given =
            arguments[1 + index] ? *arguments[1 + index] : real_literal(defaults[index]);
        if (given.is_vector)
            GPU_REFUSE(builder,
                       "nan, posinf and neginf are numbers, not vectors. Use where for those.");
        uint16_t is_other =
            gpu_add_binary(builder, index == 0 ? GPU_EQUAL : GPU_NOT_EQUAL, original,
                           index == 0 ? original : gpu_add_real(builder, dtype, odd[index]));
        node = gpu_add_where(builder, is_other, node, gpu_value_node(builder, &given, dtype));
    }
    return gpu_value_of_node(builder, node, dtype);
}

/* How many items a vector stands for. They count as terms, since each takes steps of its own. */
static size_t count_items(struct gpu_builder *builder, const struct gpu_value *vector)
{
    const struct gpu_node *length =
        gpu_node_of(builder, gpu_node_of(builder, vector->node)->length);
    size_t count = length->is_known ? length->value.bits : GPU_MAX_TERMS;
    builder->counted_terms += count;
    if (builder->counted_terms <= GPU_MAX_TERMS)
        return count;
    GPU_REFUSE(builder, "Each value of isin counts towards the job's 1000 terms, so they must be a "
                        "list, or a short vector whose length is known before the job runs.");
    return 0;
}

struct gpu_value gpu_build_isin(struct gpu_builder *builder, const struct gpu_value *value,
                                const struct gpu_value *items, size_t count)
{
    bool is_vector = count == 1 && items->is_vector;
    count = is_vector ? count_items(builder, items) : count;
    /* Elements taken from a vector are weak, but the vector that they stand for is not. */
    struct gpu_value tested = *value;
    if (is_vector && value->is_vector &&
        (gpu_dtype_is_real(value->dtype) || gpu_dtype_is_real(items->dtype)))
        tested =
            gpu_value_cast(builder, value, gpu_dtype_promote(value->dtype, items->dtype), true);
    uint16_t found = gpu_add_binary(builder, GPU_AND, gpu_value_node(builder, value, GPU_BOOL),
                                    gpu_add_integer(builder, GPU_BOOL, false));
    for (size_t index = 0; index < count && !builder->status; index++) {
        struct gpu_value position = integer_literal(index);
        struct gpu_value item =
            is_vector ? gpu_build_index(builder, items, &position) : items[index];
        if (item.is_vector)
            GPU_REFUSE(builder, "A list has numbers, not vectors.");
        uint16_t equals = gpu_build_test(builder, GPU_EQUAL, (struct gpu_value[]){tested, item});
        found = index == 0 ? equals : gpu_add_binary(builder, GPU_OR, found, equals);
    }
    return gpu_value_of_node(builder, found, GPU_BOOL);
}

struct gpu_value gpu_build_function(struct gpu_builder *builder, enum gpu_operation operation,
                                    const struct gpu_value *const arguments[])
{
    switch (operation) {
    case GPU_CLIP:
        return build_clip(builder, arguments);
    case GPU_ROUND:
        return round_to_decimals(builder, *arguments[0], arguments[1]);
    case GPU_NAN_TO_NUM:
        return build_nan_to_num(builder, arguments);
    case GPU_ISIN:
        return gpu_build_isin(builder, arguments[0], arguments[1], 1);
    case GPU_DIFF:
        return gpu_build_diff(builder, arguments[0]);
    case GPU_INDEX:
        return gpu_build_index(builder, arguments[0], arguments[1]);
    case GPU_SLICE:
        return gpu_build_slice(builder, arguments[0], arguments + 1);
    default:
        return build_reduction(builder, operation, arguments);
    }
}
