/* Filters, and the few reductions that the others are made of. */
#include <math.h>

#include "gpu/graph/analytics/analytics.h"

enum {
    MOST_PARTS = 32,
    SPARE_FILTERS = 2, /* that a reduction may still add, for NaN and for the rows that it seeks */
};

/* What one FILTER does. */
struct test {
    uint16_t value, low, high;
};

struct gpu_rows gpu_rows_of(struct gpu_builder *builder, uint16_t vector)
{
    return (struct gpu_rows){gpu_length_of(builder, vector), .most_cells = 1};
}

uint16_t gpu_rows_fit(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t node)
{
    uint16_t length = gpu_length_of(builder, node);
    if (length != GPU_ABSENT)
        gpu_require_joinable(builder, gpu_add_binary(builder, GPU_EQUAL, rows->length, length),
                             rows->length, length);
    return gpu_add_head(builder, node, rows->length);
}

uint16_t gpu_rows_condition(struct gpu_builder *builder, const struct gpu_rows *rows,
                            const struct gpu_value *where)
{
    if (!where)
        return gpu_add_integer(builder, GPU_BOOL, true);
    uint16_t condition = gpu_value_node(builder, where, GPU_BOOL);
    if (!where->is_vector)
        return condition;
    return gpu_length_of(builder, condition) == gpu_add_int64(builder, 1)
               ? gpu_add_only_element(builder, condition)
               : gpu_rows_fit(builder, rows, condition);
}

/* False unless it compares a vector of floats with a scalar. The float next to a constant turns <
 * into <=. */
static bool read_comparison(struct gpu_builder *builder, struct gpu_node node, struct test *test)
{
    enum gpu_operation comparison = node.operation;
    enum gpu_dtype class = node.computed_as;
    if (gpu_operation_rule(comparison) != GPU_COMPARING || comparison == GPU_NOT_EQUAL ||
        !gpu_dtype_is_real(class))
        return false;
    bool is_mirrored = !gpu_node_is_vector(gpu_node_of(builder, node.arguments[0]));
    uint16_t bound = node.arguments[!is_mirrored];
    const struct gpu_node scalar = *gpu_node_of(builder, bound);
    bool is_high = (comparison == GPU_LESS || comparison == GPU_LESS_EQUAL) != is_mirrored;
    if (gpu_node_is_vector(&scalar))
        return false;
    if (comparison == GPU_LESS || comparison == GPU_GREATER) {
        double real = gpu_node_literal(&scalar).real;
        float inwards = is_high ? -INFINITY : INFINITY;
        if (!scalar.is_known || isinf(real))
            return false;
        bound = gpu_add_real(builder, class,
                             class == GPU_FLOAT32 ? nextafterf((float)real, inwards)
                                                  : nextafter(real, inwards));
    }
    uint16_t other = comparison == GPU_EQUAL ? bound : gpu_add_far_end(builder, class, !is_high);
    *test = (struct test){node.arguments[is_mirrored], is_high ? other : bound,
                          is_high ? bound : other};
    return true;
}

static struct test read_test(struct gpu_builder *builder, uint16_t condition)
{
    struct gpu_node node = *gpu_node_of(builder, condition);
    struct test test;
    if (gpu_node_is_vector(&node) && node.operation == GPU_WITHIN)
        return (struct test){node.arguments[0], node.arguments[1], node.arguments[2]};
    if (gpu_node_is_vector(&node) && read_comparison(builder, node, &test))
        return test;
    uint16_t one = gpu_add_integer(builder, GPU_INT32, 1);
    return (struct test){condition, one, one};
}

/* Into conditions that must all hold, from left to right. Returns how many. */
static size_t split(const struct gpu_builder *builder, uint16_t condition,
                    uint16_t parts[MOST_PARTS])
{
    size_t count = 1;
    parts[0] = condition;
    for (size_t index = 0; index < count && count < MOST_PARTS;) {
        const struct gpu_node *node = gpu_node_of(builder, parts[index]);
        if (node->operation != GPU_AND || !gpu_node_is_vector(node)) {
            index++;
            continue;
        }
        for (size_t later = count++; later > index + 1; later--)
            parts[later] = parts[later - 1];
        parts[index] = node->arguments[0];
        parts[index + 1] = node->arguments[1];
    }
    return count;
}

static size_t count_free_filters(const struct gpu_builder *builder, uint16_t filter)
{
    size_t count = GPU_MAX_FILTERS - SPARE_FILTERS;
    for (; filter && count > 1; filter = gpu_node_filter(gpu_node_of(builder, filter)))
        count--;
    return count;
}

/* Tests of one value become one. The last takes all the parts that there is no room for. */
struct gpu_rows gpu_rows_where(struct gpu_builder *builder, struct gpu_rows rows,
                               uint16_t condition)
{
    uint16_t parts[MOST_PARTS];
    struct test tests[GPU_MAX_FILTERS];
    size_t room = count_free_filters(builder, rows.filter);
    size_t test_count = 0;
    uint16_t rest = 0;
    for (size_t index = 0, count = split(builder, condition, parts); index < count; index++) {
        if (gpu_is_known_true(builder, parts[index]))
            continue;
        struct test test = read_test(builder, parts[index]);
        struct test *same = tests;
        while (same < tests + test_count && same->value != test.value)
            same++;
        if (same < tests + test_count) {
            same->low = gpu_add_binary(builder, GPU_MAXIMUM, same->low, test.low);
            same->high = gpu_add_binary(builder, GPU_MINIMUM, same->high, test.high);
        } else if (test_count + 1 < room) {
            tests[test_count++] = test;
        } else {
            rest = rest ? gpu_add_binary(builder, GPU_AND, rest, parts[index]) : parts[index];
        }
    }
    if (rest)
        tests[test_count++] = read_test(builder, rest);
    for (const struct test *test = tests; test < tests + test_count; test++)
        rows.filter = gpu_add_node(
            builder, (struct gpu_node){GPU_FILTER,
                                       GPU_BOOL,
                                       gpu_class_of(builder, test->value),
                                       4,
                                       .length = rows.length,
                                       {test->value, test->low, test->high, rows.filter}});
    return rows;
}

struct gpu_rows gpu_rows_without_nan(struct gpu_builder *builder, struct gpu_rows rows,
                                     uint16_t vector)
{
    enum gpu_dtype class = gpu_class_of(builder, vector);
    if (!gpu_dtype_is_real(class))
        return rows;
    return gpu_rows_where(
        builder, rows,
        gpu_add_binary(builder, GPU_GREATER_EQUAL, vector, gpu_add_far_end(builder, class, false)));
}

struct gpu_rows gpu_rows_in_runs(struct gpu_builder *builder, struct gpu_rows rows,
                                 uint16_t run_length)
{
    uint16_t reciprocal = gpu_add_binary(builder, GPU_DIVIDE, gpu_add_real(builder, GPU_FLOAT64, 1),
                                         gpu_add_cast(builder, run_length, GPU_FLOAT64));
    uint16_t negated = gpu_add_unary(builder, GPU_NEGATE, rows.length);
    rows.cell_count = gpu_add_unary(builder, GPU_NEGATE,
                                    gpu_add_binary(builder, GPU_FLOOR_DIVIDE, negated, run_length));
    GPU_REQUIRE(builder, gpu_add_fits(builder, rows.cell_count, GPU_INT32),
                "$f would make $0 runs, and the most is 2147483647.", .shown = {rows.cell_count});
    rows.most_cells = gpu_most_length(builder, rows.cell_count);
    rows.cell = gpu_add_node(
        builder,
        (struct gpu_node){
            GPU_RUN, GPU_INT32, GPU_INT32, 2, .length = rows.length, {run_length, reciprocal}});
    return rows;
}

uint16_t gpu_rows_mask(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t vector,
                       uint16_t filler)
{
    enum gpu_dtype class = gpu_class_of(builder, vector);
    enum gpu_dtype dtype = gpu_dtype_of(builder, vector);
    if (!rows->filter)
        return vector;
    return gpu_add_node(builder,
                        (struct gpu_node){GPU_MASK,
                                          dtype == gpu_dtype_of(builder, filler) ? dtype : class,
                                          class,
                                          3,
                                          .length = rows->length,
                                          {vector, filler, rows->filter}});
}

uint16_t gpu_rows_count(struct gpu_builder *builder, const struct gpu_rows *rows)
{
    if (rows->cell)
        return gpu_add_tally(builder, GPU_TALLY_COUNT, rows, 0);
    return rows->filter ? gpu_rows_sum(builder, rows, gpu_add_integer(builder, GPU_BOOL, true))
                        : rows->length;
}

uint16_t gpu_rows_sum(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t vector)
{
    if (rows->cell)
        return gpu_add_tally(builder, GPU_TALLY_SUM, rows, vector);
    uint16_t zero = gpu_add_integer(builder, gpu_dtype_of(builder, vector), 0);
    return gpu_add_reduction(builder, GPU_SUM, gpu_rows_mask(builder, rows, vector, zero), 0);
}

uint16_t gpu_rows_extreme(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t vector,
                          bool is_largest)
{
    enum gpu_dtype class = gpu_class_of(builder, vector);
    if (rows->cell)
        return gpu_add_unorder(
            builder,
            gpu_add_tally(builder, is_largest ? GPU_TALLY_MAX : GPU_TALLY_MIN, rows, vector), class,
            !is_largest);
    uint16_t masked =
        gpu_rows_mask(builder, rows, vector, gpu_add_far_end(builder, class, !is_largest));
    return gpu_add_cast(
        builder, gpu_add_reduction(builder, is_largest ? GPU_MAX : GPU_MIN, masked, 0), class);
}

uint16_t gpu_rows_spread(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t reduced)
{
    return rows->cell
               ? gpu_add_gather(builder, reduced, gpu_add_cast(builder, rows->cell, GPU_INT64))
               : reduced;
}
