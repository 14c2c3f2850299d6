/* Sends each call of an analytic function to its builder, and builds those that are one routine. */
#include "gpu/graph/analytics/analytics.h"

static struct gpu_value of_own_dtype(struct gpu_builder *builder, uint16_t node)
{
    return gpu_value_of_node(builder, node, gpu_dtype_of(builder, node));
}

static struct gpu_value build_window(struct gpu_builder *builder, const struct gpu_call *call,
                                     const struct gpu_value *window)
{
    static const char *const OTHERS[] = {"where", "every", "initial"};
    bool has_others = call->key_count > 0;
    for (size_t index = 0; index < COUNT_OF(OTHERS); index++)
        has_others |= gpu_call_argument(call, OTHERS[index]) != NULL;
    if (has_others)
        GPU_REFUSE(builder, "window does not combine with where, by, every or initial.");
    uint16_t vector = call->arguments[0]->node;
    uint16_t width =
        gpu_read_count(builder, window, 1, "window must be a whole number from 1, and not $0.");
    return of_own_dtype(
        builder,
        gpu_add_node(builder, (struct gpu_node){
                                  GPU_WINDOW, GPU_FLOAT64, GPU_FLOAT64, 3, call->operation,
                                  gpu_length_of(builder, vector),
                                  .arguments = {vector, width, gpu_read_ddof(builder, call)}}));
}

static struct gpu_value build_cumsum(struct gpu_builder *builder, const struct gpu_value *value,
                                     bool skips_nan)
{
    uint16_t vector = value->node;
    enum gpu_dtype dtype = value->dtype;
    if (value->is_condition || !gpu_dtype_is_real(dtype)) {
        dtype =
            gpu_dtype_kind(dtype) == GPU_UNSIGNED && !value->is_condition ? GPU_UINT64 : GPU_INT64;
    } else {
        if (skips_nan)
            vector = gpu_add_where(builder, gpu_add_unary(builder, GPU_ISNAN, vector),
                                   gpu_add_real(builder, gpu_dtype_of(builder, vector), 0), vector);
        vector = gpu_add_stored_as(builder, vector, dtype);
    }
    return of_own_dtype(builder, gpu_add_step(builder, GPU_CUMSUM, dtype, &vector, 1));
}

static struct gpu_value build_matvec(struct gpu_builder *builder, const struct gpu_value *matrix,
                                     const struct gpu_value *vector)
{
    if (!gpu_check_vector(builder, vector))
        return *vector;
    enum gpu_dtype dtype = matrix->dtype == GPU_FLOAT64 ? GPU_FLOAT64 : GPU_FLOAT32;
    uint16_t elements =
        dtype == GPU_FLOAT64 ? gpu_add_stored_as(builder, matrix->node, dtype) : matrix->node;
    uint16_t length = gpu_length_of(builder, elements);
    uint16_t width = gpu_length_of(builder, vector->node);
    uint16_t rest =
        gpu_add_cast(builder, gpu_add_binary(builder, GPU_REMAINDER, length, width), GPU_BOOL);
    gpu_add_guard(builder, (struct gpu_guard){gpu_add_binary(builder, GPU_AND,
                                                             gpu_add_cast(builder, width, GPU_BOOL),
                                                             gpu_add_not(builder, rest)),
                                              GPU_LENGTH_MISMATCH,
                                              "matvec reads A as rows of len(v), and A's $0 "
                                              "elements do not make rows of that length, $1.",
                                              .shown = {length, width}});
    return of_own_dtype(
        builder,
        gpu_add_node(
            builder,
            (struct gpu_node){GPU_MATVEC,
                              dtype,
                              dtype,
                              3,
                              .length = gpu_add_binary(builder, GPU_FLOOR_DIVIDE, length, width),
                              {elements, width, gpu_add_stored_as(builder, vector->node, dtype)}}));
}

static struct gpu_value build_top(struct gpu_builder *builder, const struct gpu_call *call)
{
    const struct gpu_value *value = call->arguments[0];
    struct gpu_rows rows = gpu_rows_of(builder, value->node);
    uint16_t count = gpu_read_count(builder, call->arguments[1], 0,
                                    "k must be a whole number from 0, and not $0.");
    uint16_t condition = gpu_rows_condition(builder, &rows, gpu_call_argument(call, "where"));
    uint16_t indexes = gpu_find_top(builder, value->node, condition, count,
                                    !gpu_read_flag(builder, gpu_call_argument(call, "smallest")));
    return call->operation == GPU_ARGTOPK
               ? of_own_dtype(builder, indexes)
               : gpu_value_with_node(builder, value, gpu_add_gather(builder, value->node, indexes));
}

static struct gpu_value build_sequence(struct gpu_builder *builder, const struct gpu_call *call)
{
    const struct gpu_value *value = call->arguments[0];
    switch (call->operation) {
    case GPU_SORT:
    case GPU_ARGSORT: {
        uint16_t sorted =
            gpu_add_sort(builder, call->operation, value->node,
                         gpu_read_flag(builder, gpu_call_argument(call, "descending")));
        return call->operation == GPU_SORT ? gpu_value_with_node(builder, value, sorted)
                                           : of_own_dtype(builder, sorted);
    }
    case GPU_UNIQUE:
        return gpu_value_with_node(builder, value,
                                   gpu_find_distinct(builder, value->node, true).values);
    case GPU_CUMSUM:
    case GPU_NANCUMSUM:
        return build_cumsum(builder, value, call->operation == GPU_NANCUMSUM);
    case GPU_MATVEC:
        return build_matvec(builder, value, call->arguments[1]);
    default:
        return build_top(builder, call);
    }
}

struct gpu_value gpu_build_analytic(struct gpu_builder *builder, const struct gpu_call *call)
{
    const struct gpu_value *window = gpu_call_argument(call, "window");
    if (!call->arguments[0]) /* count() */
        return gpu_build_reduction_of_rows(builder, call);
    if (!gpu_check_vector(builder, call->arguments[0]))
        return *call->arguments[0];
    if (window)
        return build_window(builder, call, window);
    return gpu_operation_rule(call->operation) == GPU_REDUCING
               ? gpu_build_reduction_of_rows(builder, call)
               : build_sequence(builder, call);
}
