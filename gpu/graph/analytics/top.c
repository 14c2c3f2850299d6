/* The k largest elements of a long vector lie in the k runs whose own largest are the largest. One
 * sweep finds those, and then only they are sorted. Ties go to the lower index at both levels. */
#include <math.h>

#include "gpu/graph/analytics/analytics.h"

static uint16_t take_first(struct gpu_builder *builder, uint16_t vector, uint16_t count)
{
    return gpu_add_view(builder, vector, gpu_add_int64(builder, 0), count);
}

static uint16_t sort_for_top(struct gpu_builder *builder, uint16_t vector, uint16_t condition,
                             uint16_t count, bool is_largest)
{
    enum gpu_dtype class = gpu_class_of(builder, vector);
    struct gpu_rows rows = gpu_rows_where(builder, gpu_rows_of(builder, vector), condition);
    if (rows.filter && !gpu_dtype_is_real(class)) {
        /* No integer sorts after all others, so those that are left out must go. */
        condition = gpu_add_head(builder, condition, rows.length);
        uint16_t order = gpu_add_sort(builder, GPU_ARGSORT,
                                      gpu_add_compaction(builder, vector, condition), is_largest);
        count = gpu_add_binary(builder, GPU_MINIMUM, count, gpu_length_of(builder, order));
        return gpu_add_gather(
            builder, gpu_add_compaction(builder, gpu_add_indexes(builder, rows.length), condition),
            take_first(builder, order, count));
    }
    struct gpu_rows numbers = gpu_rows_without_nan(builder, rows, vector);
    if (rows.filter)
        vector = gpu_rows_mask(builder, &rows, vector, gpu_add_real(builder, class, NAN));
    return take_first(
        builder, gpu_add_sort(builder, GPU_ARGSORT, vector, is_largest),
        gpu_add_binary(builder, GPU_MINIMUM, count, gpu_rows_count(builder, &numbers)));
}

/* A power of two that makes the two sorts about equally long. */
static uint16_t choose_run_length(struct gpu_builder *builder, uint16_t length, uint16_t count)
{
    uint16_t two = gpu_add_real(builder, GPU_FLOAT64, 2);
    count = gpu_add_binary(builder, GPU_MAXIMUM, count, gpu_add_int64(builder, 1));
    uint16_t ratio = gpu_add_cast(builder, gpu_add_binary(builder, GPU_FLOOR_DIVIDE, length, count),
                                  GPU_FLOAT64);
    uint16_t bits =
        gpu_add_unary(builder, GPU_LOG2, gpu_add_binary(builder, GPU_MAXIMUM, ratio, two));
    bits = gpu_add_unary(builder, GPU_CEIL, gpu_add_binary(builder, GPU_DIVIDE, bits, two));
    return gpu_add_cast(builder, gpu_add_binary(builder, GPU_POWER, two, bits), GPU_INT64);
}

/* Ascending. */
static uint16_t choose_runs(struct gpu_builder *builder, struct gpu_rows rows, uint16_t vector,
                            uint16_t count, bool is_largest)
{
    enum gpu_dtype class = gpu_class_of(builder, vector);
    uint16_t has_rows = gpu_add_integer(builder, GPU_BOOL, true);
    if (gpu_dtype_is_real(class)) {
        rows = gpu_rows_without_nan(builder, rows, vector);
        /* It turns -0 into 0, which a tally would put above it. */
        vector = gpu_add_binary(builder, GPU_ADD, vector, gpu_add_real(builder, class, 0));
    } else if (rows.filter) {
        has_rows = gpu_add_cast(builder, gpu_rows_count(builder, &rows), GPU_BOOL);
    }
    uint16_t ends = gpu_rows_extreme(builder, &rows, vector, is_largest);
    return gpu_add_sort(builder, GPU_SORT, sort_for_top(builder, ends, has_rows, count, is_largest),
                        false);
}

/* The rows that stand at these positions when the runs are laid end to end. */
static uint16_t find_rows(struct gpu_builder *builder, uint16_t runs, uint16_t run_length,
                          uint16_t positions)
{
    uint16_t run = gpu_add_gather(builder, runs,
                                  gpu_add_binary(builder, GPU_FLOOR_DIVIDE, positions, run_length));
    return gpu_add_binary(builder, GPU_ADD, gpu_add_binary(builder, GPU_MULTIPLY, run, run_length),
                          gpu_add_binary(builder, GPU_REMAINDER, positions, run_length));
}

uint16_t gpu_find_top(struct gpu_builder *builder, uint16_t vector, uint16_t condition,
                      uint16_t count, bool is_largest)
{
    struct gpu_rows rows = gpu_rows_of(builder, vector);
    if (gpu_prefers_sorting(builder, rows.length))
        return sort_for_top(builder, vector, condition, count, is_largest);
    uint16_t run_length = choose_run_length(builder, rows.length, count);
    rows = gpu_rows_in_runs(builder, gpu_rows_where(builder, rows, condition), run_length);
    uint16_t runs = choose_runs(builder, rows, vector, count, is_largest);
    uint16_t candidates = find_rows(
        builder, runs, run_length,
        gpu_add_indexes(builder, gpu_add_binary(builder, GPU_MULTIPLY, gpu_length_of(builder, runs),
                                                run_length)));
    if (gpu_node_is_vector(gpu_node_of(builder, condition)))
        condition = gpu_add_gather(builder, condition, candidates);
    condition = gpu_add_binary(builder, GPU_AND, condition,
                               gpu_add_binary(builder, GPU_LESS, candidates, rows.length));
    return find_rows(builder, runs, run_length,
                     sort_for_top(builder, gpu_add_gather(builder, vector, candidates), condition,
                                  count, is_largest));
}
