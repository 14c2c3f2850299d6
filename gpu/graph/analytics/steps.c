/* Nodes for the steps and routines that only analytics use. */
#include <math.h>
#include <string.h>

#include "gpu/graph/analytics/analytics.h"

enum {
    SORTED_LENGTH = 65536,
    /* Sorts take far fewer nodes, so with them the largest job still fits in a graph. */
    CROWDED_NODES = 6000,
};

static struct gpu_node describe_step(struct gpu_builder *builder, enum gpu_operation operation,
                                     enum gpu_dtype dtype, const uint16_t *arguments, size_t count)
{
    struct gpu_node node = {operation, dtype, gpu_class_of(builder, arguments[0]), (uint8_t)count,
                            .length = gpu_length_of(builder, arguments[0])};
    memcpy(node.arguments, arguments, count * sizeof *arguments);
    return node;
}

uint16_t gpu_add_step(struct gpu_builder *builder, enum gpu_operation operation,
                      enum gpu_dtype dtype, const uint16_t *arguments, size_t count)
{
    return gpu_add_node(builder, describe_step(builder, operation, dtype, arguments, count));
}

uint16_t gpu_add_head(struct gpu_builder *builder, uint16_t node, uint16_t length)
{
    struct gpu_node head = describe_step(builder, GPU_SAME, gpu_dtype_of(builder, node), &node, 1);
    if (head.length == length)
        return node;
    head.length = length;
    return gpu_add_node(builder, head);
}

uint16_t gpu_add_stored(struct gpu_builder *builder, uint16_t vector)
{
    uint8_t dtype = gpu_dtype_of(builder, vector);
    return gpu_add_node(builder, (struct gpu_node){GPU_VIEW,
                                                   dtype,
                                                   dtype,
                                                   2,
                                                   .length = gpu_length_of(builder, vector),
                                                   {gpu_add_int64(builder, 0), vector}});
}

uint16_t gpu_add_stored_as(struct gpu_builder *builder, uint16_t vector, enum gpu_dtype dtype)
{
    vector = gpu_add_cast(builder, vector, dtype);
    return gpu_dtype_of(builder, vector) == dtype
               ? vector
               : gpu_add_step(builder, GPU_SAME, dtype, &vector, 1);
}

uint16_t gpu_add_indexes(struct gpu_builder *builder, uint16_t length)
{
    return gpu_add_arange(builder, GPU_INT64, gpu_add_int64(builder, 0), gpu_add_int64(builder, 1),
                          length);
}

uint16_t gpu_add_far_end(struct gpu_builder *builder, enum gpu_dtype dtype, bool is_high)
{
    if (gpu_dtype_is_real(dtype))
        return gpu_add_real(builder, dtype, is_high ? INFINITY : -INFINITY);
    return gpu_add_integer(builder, dtype,
                           is_high ? gpu_dtype_highest(dtype) : gpu_dtype_lowest(dtype));
}

uint16_t gpu_add_pair(struct gpu_builder *builder, uint16_t row, uint16_t column,
                      uint16_t row_count, uint16_t column_count)
{
    return gpu_add_step(builder, GPU_PAIR, GPU_INT32,
                        (uint16_t[]){row, column, row_count, column_count}, 4);
}

uint16_t gpu_add_bin(struct gpu_builder *builder, uint16_t vector, uint16_t low, uint16_t high,
                     uint16_t width, uint16_t count)
{
    uint16_t reciprocal =
        gpu_add_binary(builder, GPU_DIVIDE, gpu_add_real(builder, GPU_FLOAT64, 1), width);
    uint16_t last = gpu_add_binary(builder, GPU_SUBTRACT, count, gpu_add_int64(builder, 1));
    return gpu_add_step(
        builder, GPU_BIN, GPU_INT32,
        (uint16_t[]){vector, low, high, width, reciprocal, gpu_add_cast(builder, last, GPU_INT32)},
        6);
}

static enum gpu_dtype find_bits_dtype(enum gpu_dtype dtype)
{
    return gpu_dtype_bytes(dtype) == sizeof(int32_t) ? GPU_INT32 : GPU_UINT64;
}

uint16_t gpu_add_order(struct gpu_builder *builder, uint16_t vector)
{
    return gpu_add_step(builder, GPU_ORDER, find_bits_dtype(gpu_class_of(builder, vector)), &vector,
                        1);
}

uint16_t gpu_add_unorder(struct gpu_builder *builder, uint16_t bits, enum gpu_dtype dtype,
                         bool is_descending)
{
    bits = gpu_add_cast(builder, bits, find_bits_dtype(dtype));
    struct gpu_node node = describe_step(builder, GPU_UNORDER, dtype, &bits, 1);
    node.computed_as = dtype;
    node.detail = is_descending;
    return gpu_add_node(builder, node);
}

uint16_t gpu_add_finding(struct gpu_builder *builder, enum gpu_operation operation, uint16_t sought,
                         uint16_t table)
{
    table = gpu_add_stored_as(builder, table, gpu_class_of(builder, sought));
    return gpu_add_step(builder, operation, GPU_INT32,
                        (uint16_t[]){sought, gpu_length_of(builder, table), table}, 3);
}

uint16_t gpu_add_tally(struct gpu_builder *builder, enum gpu_operation operation,
                       const struct gpu_rows *rows, uint16_t vector)
{
    enum gpu_dtype class = operation == GPU_TALLY_COUNT ? GPU_INT32 : gpu_class_of(builder, vector);
    enum gpu_dtype dtype = operation >= GPU_TALLY_MIN || class == GPU_UINT64 ? GPU_UINT64
                           : gpu_dtype_is_real(class)                        ? GPU_FLOAT64
                                                                             : GPU_INT64;
    return gpu_add_node(builder, (struct gpu_node){operation,
                                                   dtype,
                                                   class,
                                                   3,
                                                   .length = rows->cell_count,
                                                   {rows->cell, vector, rows->filter}});
}

uint16_t gpu_add_sort(struct gpu_builder *builder, enum gpu_operation operation, uint16_t vector,
                      bool is_descending)
{
    struct gpu_node node = describe_step(
        builder, operation, operation == GPU_SORT ? gpu_dtype_of(builder, vector) : GPU_INT64,
        &vector, 1);
    node.detail = is_descending;
    return gpu_add_node(builder, node);
}

uint16_t gpu_add_cumsum(struct gpu_builder *builder, uint16_t vector)
{
    return gpu_add_step(builder, GPU_CUMSUM, GPU_INT64, &vector, 1);
}

bool gpu_prefers_sorting(const struct gpu_builder *builder, uint16_t length)
{
    return gpu_most_length(builder, length) < SORTED_LENGTH ||
           builder->graph->node_count > CROWDED_NODES;
}
