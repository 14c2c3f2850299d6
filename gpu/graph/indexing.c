/* Everything that gives a vector another length: indexes, slices, masks and broadcasting. */
#include "gpu/graph/builder.h"

uint16_t gpu_add_view(struct gpu_builder *builder, uint16_t vector, uint16_t start, uint16_t length)
{
    uint8_t dtype = gpu_node_of(builder, vector)->dtype;
    if (length == gpu_length_of(builder, vector))
        return vector;
    return gpu_add_node(
        builder, (struct gpu_node){GPU_VIEW, dtype, dtype, 2, .length = length, {start, vector}});
}

uint16_t gpu_add_gather(struct gpu_builder *builder, uint16_t vector, uint16_t indexes)
{
    uint8_t dtype = gpu_node_of(builder, vector)->dtype;
    return gpu_add_node(builder,
                        (struct gpu_node){GPU_GATHER,
                                          dtype,
                                          dtype,
                                          3,
                                          .length = gpu_length_of(builder, indexes),
                                          {indexes, gpu_length_of(builder, vector), vector}});
}

/* The largest of one element is that element, be it NaN or -0. */
uint16_t gpu_add_only_element(struct gpu_builder *builder, uint16_t vector)
{
    enum gpu_dtype dtype = gpu_node_of(builder, vector)->dtype;
    return gpu_add_cast(builder, gpu_add_reduction(builder, GPU_MAX, vector, 0), dtype);
}

void gpu_require_joinable(struct gpu_builder *builder, uint16_t fits, uint16_t left, uint16_t right)
{
    gpu_add_guard(
        builder, (struct gpu_guard){fits, GPU_LENGTH_MISMATCH,
                                    "$f joins vectors of $0 and $1 elements. Give them one length.",
                                    .shown = {left, right}});
}

/* The length that two vectors take together. */
static uint16_t join_lengths(struct gpu_builder *builder, uint16_t left, uint16_t right,
                             bool may_broadcast)
{
    uint16_t one = gpu_add_int64(builder, 1);
    if (may_broadcast && (left == one || right == one))
        return left == one ? right : left;
    uint16_t fits = gpu_add_binary(builder, GPU_EQUAL, left, right);
    uint16_t left_is_one = gpu_add_binary(builder, GPU_EQUAL, left, one);
    uint16_t right_is_one = gpu_add_binary(builder, GPU_EQUAL, right, one);
    if (may_broadcast)
        fits = gpu_add_binary(builder, GPU_OR, fits,
                              gpu_add_binary(builder, GPU_OR, left_is_one, right_is_one));
    gpu_require_joinable(builder, fits, left, right);
    if (gpu_node_of(builder, left)->is_known || gpu_node_of(builder, right)->is_known)
        return gpu_node_of(builder, left)->is_known ? left : right;
    return gpu_add_where(builder, left_is_one, right, left);
}

/* The vector has either that length or one element, though it may not be known yet which. */
static uint16_t broadcast(struct gpu_builder *builder, uint16_t vector, uint16_t length)
{
    uint16_t own_length = gpu_length_of(builder, vector);
    uint16_t one = gpu_add_int64(builder, 1);
    if (own_length == length)
        return vector;
    if (own_length == one)
        return gpu_add_only_element(builder, vector);
    uint16_t step =
        gpu_add_cast(builder, gpu_add_binary(builder, GPU_NOT_EQUAL, own_length, one), GPU_INT64);
    return gpu_add_gather(
        builder, vector,
        gpu_add_arange(builder, GPU_INT64, gpu_add_int64(builder, 0), step, length));
}

void gpu_values_join(struct gpu_builder *builder, struct gpu_value *values, size_t count,
                     bool may_broadcast)
{
    uint16_t length = GPU_ABSENT;
    bool differ = false;
    for (const struct gpu_value *value = values; value < values + count; value++) {
        uint16_t own = value->is_vector ? gpu_length_of(builder, value->node) : length;
        differ |= length != GPU_ABSENT && own != length;
        length = length == GPU_ABSENT || own == length
                     ? own
                     : join_lengths(builder, length, own, may_broadcast);
    }
    for (struct gpu_value *value = values; differ && value < values + count; value++) {
        if (value->is_vector)
            value->node = broadcast(builder, value->node, length);
    }
}

/* An int64. One beyond that range becomes the nearest in it, which is as far outside any vector. */
static uint16_t read_position(struct gpu_builder *builder, const struct gpu_value *position)
{
    bool is_real = gpu_dtype_is_real(position->dtype);
    if (position->dtype == GPU_BOOL ||
        (is_real && (position->is_vector || gpu_value_is_literal(position))))
        GPU_REFUSE(
            builder,
            "An index is an integer or a vector of conditions, and this is $t. Cast it, as in "
            "x[int64(i)], or write // for /.",
            position->dtype);
    if (gpu_value_is_literal(position)) {
        gpu_int128 integer = position->literal.integer;
        return gpu_add_int64(builder, integer > INT64_MAX   ? INT64_MAX
                                      : integer < INT64_MIN ? INT64_MIN
                                                            : (int64_t)integer);
    }
    uint16_t node = gpu_value_own_node(builder, position);
    if (position->dtype == GPU_UINT64)
        node = gpu_add_binary(builder, GPU_MINIMUM, node,
                              gpu_add_integer(builder, GPU_UINT64, INT64_MAX));
    if (is_real) {
        uint16_t fits = gpu_add_fits(builder, node, GPU_INT64);
        GPU_REQUIRE(builder,
                    gpu_add_binary(builder, GPU_AND, fits, gpu_add_is_whole(builder, node)),
                    "The index $0 is not a whole number that int64 holds.", .shown = {node});
    }
    return gpu_add_cast(builder, node, GPU_INT64);
}

uint16_t gpu_add_compaction(struct gpu_builder *builder, uint16_t vector, uint16_t mask)
{
    uint16_t length = gpu_length_of(builder, vector);
    uint16_t mask_length = gpu_length_of(builder, mask);
    if (mask_length != length) {
        gpu_add_guard(builder,
                      (struct gpu_guard){gpu_add_binary(builder, GPU_EQUAL, length, mask_length),
                                         GPU_LENGTH_MISMATCH,
                                         "The vector has $0 elements, and the condition in its "
                                         "index has $1. Give them one length.",
                                         .shown = {length, mask_length}});
        mask = gpu_add_view(builder, mask, gpu_add_int64(builder, 0), length);
    }
    uint16_t rounded_up =
        gpu_add_binary(builder, GPU_ADD, length, gpu_add_int64(builder, GPU_RUN_LENGTH - 1));
    uint16_t runs = gpu_add_binary(builder, GPU_FLOOR_DIVIDE, rounded_up,
                                   gpu_add_int64(builder, GPU_RUN_LENGTH));
    uint16_t offsets = gpu_add_node(
        builder,
        (struct gpu_node){GPU_COUNT_RUNS, GPU_INT64, GPU_INT32, 1, .length = runs, {mask}});
    uint16_t kept = gpu_add_reduction(builder, GPU_SUM, mask, 0);
    uint8_t dtype = gpu_node_of(builder, vector)->dtype;
    return gpu_add_node(
        builder,
        (struct gpu_node){GPU_COMPACT, dtype, dtype, 3, .length = kept, {vector, mask, offsets}});
}

bool gpu_check_vector(struct gpu_builder *builder, const struct gpu_value *vector)
{
    if (!vector->is_vector)
        GPU_REFUSE(builder, "$f takes a vector, not a number.");
    return !builder->status;
}

struct gpu_value gpu_build_index(struct gpu_builder *builder, const struct gpu_value *vector,
                                 const struct gpu_value *index)
{
    if (!gpu_check_vector(builder, vector))
        return *vector;
    if (index->is_vector && index->is_condition)
        return gpu_value_with_node(builder, vector,
                                   gpu_add_compaction(builder, vector->node, index->node));
    uint16_t length = gpu_length_of(builder, vector->node);
    uint16_t position = read_position(builder, index);
    uint16_t lowest = gpu_add_unary(builder, GPU_NEGATE, length);
    uint16_t highest = gpu_add_binary(builder, GPU_SUBTRACT, length, gpu_add_int64(builder, 1));
    GPU_REQUIRE(builder, gpu_add_within(builder, position, lowest, highest),
                index->is_vector ? "An index is out of range for a vector of $1 elements."
                                 : "The index $0 is out of range for a vector of $1 elements.",
                .shown = {position, length});
    if (index->is_vector)
        return gpu_value_with_node(builder, vector,
                                   gpu_add_gather(builder, vector->node, position));
    uint16_t start = gpu_add_binary(builder, GPU_REMAINDER, position, length);
    uint16_t view = gpu_add_view(builder, vector->node, start, gpu_add_int64(builder, 1));
    return gpu_value_with_node(builder, vector, gpu_add_only_element(builder, view));
}

struct gpu_value gpu_build_slice(struct gpu_builder *builder, const struct gpu_value *vector,
                                 const struct gpu_value *const bounds[3])
{
    if (!gpu_check_vector(builder, vector))
        return *vector;
    struct gpu_node slice = {GPU_SLICE,
                             GPU_INT64,
                             GPU_INT64,
                             4,
                             .length = GPU_ABSENT,
                             {gpu_length_of(builder, vector->node)}};
    for (size_t bound = 0; bound < 3; bound++) {
        if (bounds[bound] && bounds[bound]->is_vector)
            GPU_REFUSE(builder, "The bounds of a slice are numbers, not vectors.");
        /* A bool stands for one that is left out. */
        slice.arguments[1 + bound] = bounds[bound] ? read_position(builder, bounds[bound])
                                                   : gpu_add_integer(builder, GPU_BOOL, false);
    }
    uint16_t one = gpu_add_int64(builder, 1);
    uint16_t step = bounds[2] ? slice.arguments[3] : one;
    GPU_REQUIRE(builder, gpu_add_cast(builder, step, GPU_BOOL), "The step of a slice cannot be 0.");
    uint16_t start = gpu_add_node(builder, slice);
    slice.detail = true;
    uint16_t length = gpu_add_node(builder, slice);
    return gpu_value_with_node(
        builder, vector,
        step == one ? gpu_add_view(builder, vector->node, start, length)
                    : gpu_add_gather(builder, vector->node,
                                     gpu_add_arange(builder, GPU_INT64, start, step, length)));
}

struct gpu_value gpu_build_diff(struct gpu_builder *builder, const struct gpu_value *vector)
{
    if (!gpu_check_vector(builder, vector))
        return *vector;
    uint16_t length = gpu_length_of(builder, vector->node);
    uint16_t second = gpu_add_binary(builder, GPU_MINIMUM, length, gpu_add_int64(builder, 1));
    uint16_t pairs = gpu_add_binary(builder, GPU_SUBTRACT, length, second);
    struct gpu_value later =
        gpu_value_with_node(builder, vector, gpu_add_view(builder, vector->node, second, pairs));
    struct gpu_value earlier = gpu_value_with_node(
        builder, vector, gpu_add_view(builder, vector->node, gpu_add_int64(builder, 0), pairs));
    return gpu_build_binary(builder, vector->is_condition ? GPU_XOR : GPU_SUBTRACT, later, earlier);
}
