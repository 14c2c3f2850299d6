/* A vector's distinct values. Whole numbers in a modest range are dense, and are found by counting
 * each. Any others are found by sorting. Which holds is known only as the job runs, so the graph
 * has both ways, and the wrong one gets a length of 0. */
#include "gpu/graph/analytics/analytics.h"

enum { ALWAYS_DENSE_SPAN = UINT16_MAX + 1 };

/* The whole numbers that are counted. */
struct span {
    uint16_t is_dense;
    uint16_t low;    /* int64 */
    uint16_t length; /* int64; 0 unless it is dense */
    uint16_t offset; /* of each row from `low` */
};

static uint16_t both(struct gpu_builder *builder, uint16_t left, uint16_t right)
{
    return gpu_add_binary(builder, GPU_AND, left, right);
}

static uint16_t is_at_most(struct gpu_builder *builder, uint16_t real, double most)
{
    return gpu_add_binary(builder, GPU_LESS_EQUAL, real, gpu_add_real(builder, GPU_FLOAT64, most));
}

/* Whether a table for a span of this float64 length costs no more than the rows do. */
static uint16_t is_modest(struct gpu_builder *builder, uint16_t length, uint16_t row_count)
{
    uint16_t most =
        gpu_add_binary(builder, GPU_MAXIMUM, gpu_add_cast(builder, row_count, GPU_FLOAT64),
                       gpu_add_real(builder, GPU_FLOAT64, ALWAYS_DENSE_SPAN));
    return both(builder, gpu_add_binary(builder, GPU_LESS_EQUAL, length, most),
                is_at_most(builder, length, GPU_MAX_CELLS));
}

static uint16_t check_whole(struct gpu_builder *builder, struct gpu_rows rows, uint16_t vector)
{
    if (!gpu_dtype_is_real(gpu_class_of(builder, vector)))
        return gpu_add_integer(builder, GPU_BOOL, true);
    rows = gpu_rows_where(builder, rows, gpu_add_not(builder, gpu_add_is_whole(builder, vector)));
    return gpu_add_binary(builder, GPU_EQUAL, gpu_rows_count(builder, &rows),
                          gpu_add_int64(builder, 0));
}

static struct span find_span(struct gpu_builder *builder, uint16_t vector, bool keeps_nan)
{
    enum gpu_dtype dtype = gpu_dtype_of(builder, vector);
    if (dtype == GPU_BOOL || dtype == GPU_UINT8)
        return (struct span){gpu_add_integer(builder, GPU_BOOL, true), gpu_add_int64(builder, 0),
                             gpu_add_int64(builder, UINT8_MAX + 1), vector};
    struct gpu_rows rows = gpu_rows_of(builder, vector);
    if (!keeps_nan)
        rows = gpu_rows_without_nan(builder, rows, vector);
    uint16_t low =
        gpu_add_cast(builder, gpu_rows_extreme(builder, &rows, vector, false), GPU_FLOAT64);
    uint16_t high =
        gpu_add_cast(builder, gpu_rows_extreme(builder, &rows, vector, true), GPU_FLOAT64);
    uint16_t one = gpu_add_real(builder, GPU_FLOAT64, 1);
    uint16_t length =
        gpu_add_binary(builder, GPU_ADD, gpu_add_binary(builder, GPU_SUBTRACT, high, low), one);
    uint16_t is_dense = gpu_add_integer(builder, GPU_BOOL, true);
    if (!gpu_dtype_is_integer(dtype) || gpu_dtype_bytes(dtype) > sizeof(int16_t)) {
        uint16_t is_exact = is_at_most(builder, gpu_add_unary(builder, GPU_ABS, low), 0x1p52);
        is_dense = both(builder, both(builder, is_exact, is_modest(builder, length, rows.length)),
                        check_whole(builder, rows, vector));
    }
    length = gpu_add_where(builder, is_dense, gpu_add_cast(builder, length, GPU_INT64),
                           gpu_add_int64(builder, 0));
    builder->graph->longest_length = size_max(builder->graph->longest_length, ALWAYS_DENSE_SPAN);
    return (struct span){is_dense, gpu_add_cast(builder, low, GPU_INT64), length,
                         gpu_add_bin(builder, vector, low, high, one, length)};
}

static struct gpu_distinct count_each(struct gpu_builder *builder, uint16_t vector,
                                      struct span span)
{
    struct gpu_rows rows = {gpu_length_of(builder, vector), .cell = span.offset,
                            .cell_count = span.length};
    uint16_t is_present = gpu_add_cast(builder, gpu_rows_count(builder, &rows), GPU_BOOL);
    uint16_t numbers =
        gpu_add_arange(builder, GPU_INT64, span.low, gpu_add_int64(builder, 1), span.length);
    numbers = gpu_add_cast(builder, numbers, gpu_dtype_of(builder, vector));
    uint16_t cells = gpu_add_binary(builder, GPU_SUBTRACT, gpu_add_cumsum(builder, is_present),
                                    gpu_add_int64(builder, 1));
    return (struct gpu_distinct){gpu_add_compaction(builder, numbers, is_present),
                                 gpu_add_finding(builder, GPU_LOOKUP, span.offset, cells)};
}

/* Of the first `length` elements. */
static struct gpu_distinct sort_them(struct gpu_builder *builder, uint16_t vector, uint16_t length,
                                     bool keeps_nan)
{
    uint16_t sorted = gpu_add_sort(builder, GPU_SORT, gpu_add_head(builder, vector, length), false);
    uint16_t earlier = gpu_add_arange(builder, GPU_INT64, gpu_add_int64(builder, -1),
                                      gpu_add_int64(builder, 1), length);
    uint16_t before = gpu_add_gather(builder, sorted, earlier);
    uint16_t differs = both(builder, gpu_add_binary(builder, GPU_NOT_EQUAL, sorted, before),
                            gpu_add_binary(builder, GPU_EQUAL, before, before));
    uint16_t is_first = gpu_add_binary(builder, GPU_LESS, earlier, gpu_add_int64(builder, 0));
    uint16_t is_new = gpu_add_binary(builder, GPU_OR, differs, is_first);
    if (!keeps_nan)
        is_new = both(builder, is_new, gpu_add_binary(builder, GPU_EQUAL, sorted, sorted));
    uint16_t values = gpu_add_compaction(builder, sorted, is_new);
    return (struct gpu_distinct){values, gpu_add_finding(builder, GPU_SEARCH, vector, values)};
}

struct gpu_distinct gpu_find_distinct(struct gpu_builder *builder, uint16_t vector, bool keeps_nan)
{
    uint16_t length = gpu_length_of(builder, vector);
    if (gpu_prefers_sorting(builder, length))
        return sort_them(builder, vector, length, keeps_nan);
    struct span span = find_span(builder, vector, keeps_nan);
    struct gpu_distinct dense = count_each(builder, vector, span);
    if (gpu_is_known_true(builder, span.is_dense))
        return dense;
    struct gpu_distinct sparse = sort_them(
        builder, vector, gpu_add_where(builder, span.is_dense, gpu_add_int64(builder, 0), length),
        keeps_nan);
    uint16_t indexes = gpu_add_indexes(
        builder, gpu_add_binary(builder, GPU_ADD, gpu_length_of(builder, dense.values),
                                gpu_length_of(builder, sparse.values)));
    return (struct gpu_distinct){gpu_add_where(builder, span.is_dense,
                                               gpu_add_gather(builder, dense.values, indexes),
                                               gpu_add_gather(builder, sparse.values, indexes)),
                                 gpu_add_binary(builder, GPU_MAXIMUM, dense.cell, sparse.cell)};
}
