/* Reductions of the rows that `where` selects, by `by` or `every`. */
#include <math.h>

#include "gpu/graph/analytics/analytics.h"

/* The reduction that each nan form is, once NaN is left out. */
static const uint8_t WITH_NAN[GPU_OPERATION_COUNT] = {
    [GPU_NANSUM] = GPU_SUM,           [GPU_NANMEAN] = GPU_MEAN,     [GPU_NANSTD] = GPU_STD,
    [GPU_NANVAR] = GPU_VAR,           [GPU_NANMIN] = GPU_MIN,       [GPU_NANMAX] = GPU_MAX,
    [GPU_NANARGMIN] = GPU_ARGMIN,     [GPU_NANARGMAX] = GPU_ARGMAX, [GPU_NANMEDIAN] = GPU_MEDIAN,
    [GPU_NANQUANTILE] = GPU_QUANTILE,
};

struct reduction {
    struct gpu_builder *builder;
    const struct gpu_call *call;
    enum gpu_operation operation; /* never a nan form */
    bool skips_nan;
    bool is_selective; /* with `where` or `by`, so that there may be no rows to reduce */
    const struct gpu_value *value;
    uint16_t vector; /* 0 for a count of rows, which has no value */
    struct gpu_rows rows;
};

static uint16_t to_real(struct gpu_builder *builder, uint16_t node)
{
    return gpu_add_cast(builder, node, GPU_FLOAT64);
}

static uint16_t count_as_real(const struct reduction *reduction)
{
    return to_real(reduction->builder, gpu_rows_count(reduction->builder, &reduction->rows));
}

/* A condition is counted in integers whatever its dtype. */
static uint16_t to_result_dtype(const struct reduction *reduction, uint16_t node)
{
    enum gpu_dtype dtype = reduction->value->dtype;
    return gpu_add_stored_as(reduction->builder, node,
                             gpu_dtype_is_real(dtype) ? GPU_FLOAT64
                             : dtype == GPU_UINT64    ? GPU_UINT64
                                                      : GPU_INT64);
}

static uint16_t find_mean(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    enum gpu_dtype dtype = gpu_dtype_of(builder, reduction->vector);
    bool may_wrap = gpu_dtype_is_integer(dtype) && gpu_dtype_bytes(dtype) >= sizeof(int32_t);
    uint16_t sum = gpu_rows_sum(builder, &reduction->rows,
                                may_wrap ? to_real(builder, reduction->vector) : reduction->vector);
    return gpu_add_binary(builder, GPU_DIVIDE, to_real(builder, sum), count_as_real(reduction));
}

/* The sum of the squared distances from the mean. With cells or a filter it takes a second sweep,
 * which also makes up for the rounding of the first one's mean. */
static uint16_t find_squares(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    const struct gpu_rows *rows = &reduction->rows;
    if (!rows->cell && !rows->filter)
        return gpu_add_node(builder,
                            (struct gpu_node){GPU_STD, GPU_FLOAT64,
                                              gpu_class_of(builder, reduction->vector), 1, true,
                                              GPU_ABSENT, .arguments = {reduction->vector}});
    uint16_t distance = gpu_add_binary(builder, GPU_SUBTRACT, to_real(builder, reduction->vector),
                                       gpu_rows_spread(builder, rows, find_mean(reduction)));
    uint16_t sum = gpu_rows_sum(builder, rows, distance);
    uint16_t squares = gpu_rows_sum(builder, rows, gpu_add_unary(builder, GPU_SQUARE, distance));
    uint16_t excess =
        gpu_add_binary(builder, GPU_MULTIPLY,
                       gpu_add_binary(builder, GPU_DIVIDE, sum, count_as_real(reduction)), sum);
    uint16_t corrected =
        gpu_add_binary(builder, GPU_MAXIMUM, gpu_add_binary(builder, GPU_SUBTRACT, squares, excess),
                       gpu_add_real(builder, GPU_FLOAT64, 0));
    return gpu_add_where(builder, gpu_add_unary(builder, GPU_ISINF, squares), squares, corrected);
}

static uint16_t find_spread(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    uint16_t zero = gpu_add_real(builder, GPU_FLOAT64, 0);
    uint16_t divisor = gpu_add_binary(builder, GPU_SUBTRACT, count_as_real(reduction),
                                      gpu_read_ddof(builder, reduction->call));
    /* As in NumPy, too few elements divide by zero, but give NaN in the nan forms. */
    divisor = gpu_add_where(builder, gpu_add_binary(builder, GPU_LESS_EQUAL, divisor, zero),
                            reduction->skips_nan ? gpu_add_real(builder, GPU_FLOAT64, NAN) : zero,
                            divisor);
    uint16_t variance = gpu_add_binary(builder, GPU_DIVIDE, find_squares(reduction), divisor);
    return reduction->operation == GPU_STD ? gpu_add_unary(builder, GPU_SQRT, variance) : variance;
}

static void require_elements(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    if (!reduction->is_selective && !reduction->rows.cell)
        GPU_REQUIRE(builder, gpu_add_cast(builder, reduction->rows.length, GPU_BOOL),
                    "An empty vector has no $f.");
}

static uint16_t has_rows(struct gpu_builder *builder, const struct gpu_rows *rows)
{
    return gpu_add_cast(builder, gpu_rows_count(builder, rows), GPU_BOOL);
}

static uint16_t find_extreme(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    const struct gpu_rows *rows = &reduction->rows;
    const struct gpu_value *initial = gpu_call_argument(reduction->call, "initial");
    bool is_largest = reduction->operation == GPU_MAX;
    uint16_t extreme =
        to_result_dtype(reduction, gpu_rows_extreme(builder, rows, reduction->vector, is_largest));
    if (initial) {
        if (initial->is_vector)
            GPU_REFUSE(builder, "initial is a number, not a vector.");
        if (gpu_dtype_is_real(initial->dtype) && !initial->is_whole)
            extreme = to_real(builder, extreme);
        uint16_t first = gpu_value_node(builder, initial, gpu_dtype_of(builder, extreme));
        return gpu_add_where(
            builder, has_rows(builder, rows),
            gpu_add_binary(builder, is_largest ? GPU_MAXIMUM : GPU_MINIMUM, extreme, first), first);
    }
    require_elements(reduction);
    bool is_nan_if_empty =
        rows->cell && gpu_dtype_is_real(gpu_class_of(builder, reduction->vector));
    if (is_nan_if_empty || (!reduction->is_selective && !rows->filter))
        return extreme;
    return gpu_add_where(builder, has_rows(builder, rows), to_real(builder, extreme),
                         gpu_add_real(builder, GPU_FLOAT64, NAN));
}

/* The lowest index among the rows that have the extreme. That is NaN if any row is. */
static uint16_t find_extreme_index(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    struct gpu_rows rows = reduction->rows;
    uint16_t vector = reduction->vector;
    require_elements(reduction);
    uint16_t extreme = gpu_rows_extreme(builder, &rows, vector, reduction->operation == GPU_ARGMAX);
    uint16_t has_it =
        gpu_add_binary(builder, GPU_EQUAL, vector, gpu_rows_spread(builder, &rows, extreme));
    if (gpu_dtype_is_real(gpu_class_of(builder, vector)) && !reduction->skips_nan)
        has_it = gpu_add_binary(builder, GPU_OR, has_it, gpu_add_unary(builder, GPU_ISNAN, vector));
    rows = gpu_rows_where(builder, rows, has_it);
    return gpu_add_binary(
        builder, GPU_MINIMUM,
        gpu_rows_extreme(builder, &rows, gpu_add_indexes(builder, rows.length), false),
        rows.length);
}

static uint16_t find_truth(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    bool is_all = reduction->operation == GPU_ALL;
    uint16_t holds = gpu_add_cast(builder, reduction->vector, GPU_BOOL);
    struct gpu_rows deciding =
        gpu_rows_where(builder, reduction->rows, is_all ? gpu_add_not(builder, holds) : holds);
    uint16_t found = has_rows(builder, &deciding);
    return is_all ? gpu_add_not(builder, found) : found;
}

static uint16_t find_dot(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    struct gpu_value pair[] = {*reduction->value, *reduction->call->arguments[1]};
    if (!gpu_check_vector(builder, &pair[1]))
        return 0;
    enum gpu_dtype dtype = gpu_values_promote(pair, 2);
    dtype = gpu_dtype_is_real(dtype) ? GPU_FLOAT64 : dtype == GPU_UINT64 ? dtype : GPU_INT64;
    uint16_t other = gpu_rows_fit(builder, &reduction->rows, pair[1].node);
    return gpu_rows_sum(builder, &reduction->rows,
                        gpu_add_binary(builder, GPU_MULTIPLY,
                                       gpu_add_cast(builder, reduction->vector, dtype),
                                       gpu_add_cast(builder, other, dtype)));
}

static uint16_t find_norm(const struct reduction *reduction)
{
    struct gpu_builder *builder = reduction->builder;
    uint16_t squares = gpu_add_unary(builder, GPU_SQUARE, to_real(builder, reduction->vector));
    return gpu_add_unary(builder, GPU_SQRT, gpu_rows_sum(builder, &reduction->rows, squares));
}

/* Returns 0 for a median. A list of fractions is the first key of a grouped result. */
static uint16_t read_fractions(const struct reduction *reduction, struct gpu_grouping *grouping)
{
    struct gpu_builder *builder = reduction->builder;
    if (reduction->operation != GPU_QUANTILE)
        return 0;
    const struct gpu_value *given = reduction->call->arguments[1];
    uint16_t fractions = gpu_value_node(builder, given, GPU_FLOAT64);
    uint16_t above = gpu_add_binary(builder, GPU_GREATER_EQUAL, fractions,
                                    gpu_add_real(builder, GPU_FLOAT64, 0));
    uint16_t below =
        gpu_add_binary(builder, GPU_LESS_EQUAL, fractions, gpu_add_real(builder, GPU_FLOAT64, 1));
    GPU_REQUIRE(builder, gpu_add_binary(builder, GPU_AND, above, below),
                "q must be from 0 to 1. For the 95th percentile, write 0.95.");
    if (given->is_vector && reduction->call->key_count > 0)
        grouping->keys[grouping->key_count++] = (struct gpu_key){fractions, GPU_FLOAT64, false, 0};
    return fractions;
}

static uint16_t reduce(const struct reduction *reduction)
{
    switch (reduction->operation) {
    case GPU_SUM:
        return to_result_dtype(
            reduction, gpu_rows_sum(reduction->builder, &reduction->rows, reduction->vector));
    case GPU_MEAN:
        return find_mean(reduction);
    case GPU_STD:
    case GPU_VAR:
        return find_spread(reduction);
    case GPU_MIN:
    case GPU_MAX:
        return find_extreme(reduction);
    case GPU_ARGMIN:
    case GPU_ARGMAX:
        return find_extreme_index(reduction);
    case GPU_ANY:
    case GPU_ALL:
        return find_truth(reduction);
    case GPU_DOT:
        return find_dot(reduction);
    case GPU_NORM:
        return find_norm(reduction);
    default:
        return gpu_rows_count(reduction->builder, &reduction->rows);
    }
}

/* For a count() that names no vector. */
static uint16_t find_common_length(struct gpu_builder *builder)
{
    if (builder->options->table_rows)
        return gpu_add_integer(builder, GPU_INT64, *builder->options->table_rows);
    const struct gpu_meaning *meanings = builder->options->meanings;
    const struct gpu_meaning *first = NULL;
    bool is_common = true;
    for (size_t name = 0; name < builder->graph->script->name_count; name++) {
        if (meanings[name].is_vector && !first)
            first = &meanings[name];
        is_common &= !meanings[name].is_vector || meanings[name].length == first->length;
    }
    if (!first || !is_common)
        GPU_REFUSE(builder, "count() cannot tell which rows to count, since the job has no vectors "
                            "of one length. Write len(x), or give it where or by.");
    return gpu_add_integer(builder, GPU_INT64, first ? first->length : 0);
}

static struct gpu_rows find_all_rows(const struct reduction *reduction,
                                     const struct gpu_value *where)
{
    struct gpu_builder *builder = reduction->builder;
    const struct gpu_value *sources[] = {reduction->call->arguments[0],
                                         reduction->call->keys[0].vector, where};
    for (size_t index = 0; index < COUNT_OF(sources); index++) {
        if (sources[index] && sources[index]->is_vector)
            return gpu_rows_of(builder, sources[index]->node);
    }
    return (struct gpu_rows){reduction->call->key_count ? 0 : find_common_length(builder),
                             .most_cells = 1};
}

static struct reduction describe(struct gpu_builder *builder, const struct gpu_call *call)
{
    enum gpu_operation with_nan = WITH_NAN[call->operation];
    struct reduction reduction = {builder, call, with_nan ? with_nan : call->operation,
                                  with_nan || call->operation == GPU_COUNT,
                                  .value = call->arguments[0]};
    if (call->operation == GPU_HISTOGRAM) {
        reduction.value = gpu_call_argument(call, "weights");
        reduction.operation = reduction.value ? GPU_SUM : GPU_COUNT;
    }
    return reduction;
}

struct gpu_value gpu_build_reduction_of_rows(struct gpu_builder *builder,
                                             const struct gpu_call *call)
{
    struct reduction reduction = describe(builder, call);
    struct gpu_rows *rows = &reduction.rows;
    const struct gpu_value *where = gpu_call_argument(call, "where");
    const struct gpu_value *every = gpu_call_argument(call, "every");
    struct gpu_grouping grouping = {0};
    struct gpu_value value = {0};
    reduction.is_selective = where || call->key_count > 0;
    *rows = find_all_rows(&reduction, where);
    if (reduction.value) {
        value = *reduction.value;
        if (gpu_value_is_literal(&value))
            value = gpu_value_cast(builder, &value, gpu_values_promote(&value, 1), true);
        reduction.vector = gpu_rows_fit(builder, rows, value.node);
    }
    reduction.value = &value;
    uint16_t fractions = read_fractions(&reduction, &grouping);
    if (every && call->key_count > 0)
        GPU_REFUSE(builder, "$f takes by or every, and not both.");
    gpu_rows_group(builder, rows, call, &grouping);
    if (every)
        *rows = gpu_rows_in_runs(
            builder, *rows,
            gpu_read_count(builder, every, 1, "every must be a whole number from 1, and not $0."));
    *rows = gpu_rows_where(builder, *rows, gpu_rows_condition(builder, rows, where));
    uint16_t result;
    if (reduction.operation == GPU_QUANTILE || reduction.operation == GPU_MEDIAN) {
        result =
            gpu_rows_quantiles(builder, rows, reduction.vector, fractions, reduction.skips_nan);
    } else {
        if (reduction.skips_nan && reduction.vector)
            *rows = gpu_rows_without_nan(builder, *rows, reduction.vector);
        result = reduce(&reduction);
    }
    value = gpu_value_of_node(builder, result, gpu_dtype_of(builder, result));
    value.grouping = grouping.key_count ? gpu_add_grouping(builder, &grouping) : 0;
    return value;
}
