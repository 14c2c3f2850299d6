/* The kinds of key that `by` takes: bins, labels, whole numbers below `groups`, and distinct
 * values.
 */
#include <float.h>
#include <math.h>

#include "gpu/graph/analytics/analytics.h"

/* One key. */
struct axis {
    uint16_t cell;
    uint16_t count;
    size_t most; /* that `count` can be */
    struct gpu_key key;
};

struct range {
    uint16_t low, high;
};

static void allow_for_cells(struct gpu_builder *builder, double count)
{
    builder->graph->longest_length =
        size_max(builder->graph->longest_length, (size_t)fmin(count, GPU_MAX_CELLS));
}

uint16_t gpu_limit_cells(struct gpu_builder *builder, uint16_t rows, uint16_t columns)
{
    uint16_t product =
        gpu_add_binary(builder, GPU_MULTIPLY, gpu_add_cast(builder, rows, GPU_FLOAT64),
                       gpu_add_cast(builder, columns, GPU_FLOAT64));
    uint16_t most = gpu_add_real(builder, GPU_FLOAT64, GPU_MAX_CELLS);
    GPU_REQUIRE(builder, gpu_add_binary(builder, GPU_LESS_EQUAL, product, most),
                "$f would make $0 groups or bins, and the most is $1.", .shown = {product, most});
    allow_for_cells(builder, (double)gpu_most_length(builder, rows) *
                                 (double)gpu_most_length(builder, columns));
    return gpu_add_binary(builder, GPU_MULTIPLY, rows, columns);
}

static uint16_t limit_count(struct gpu_builder *builder, uint16_t count)
{
    gpu_limit_cells(builder, count, gpu_add_int64(builder, 1));
    return count;
}

/* One that the data decides is not the length of any vector so far, so only the limit bounds it. */
static uint16_t read_cell_count(struct gpu_builder *builder, const struct gpu_value *value,
                                int lowest, const char *message)
{
    uint16_t count = gpu_read_count(builder, value, lowest, message);
    if (!gpu_node_of(builder, count)->is_known)
        allow_for_cells(builder, GPU_MAX_CELLS);
    return limit_count(builder, count);
}

/* The smallest or largest finite element as float64, or `otherwise` if there is none. */
static uint16_t find_finite_end(struct gpu_builder *builder, uint16_t vector, bool is_high,
                                uint16_t otherwise)
{
    enum gpu_dtype class = gpu_class_of(builder, vector);
    struct gpu_rows rows = gpu_rows_of(builder, vector);
    if (gpu_dtype_is_real(class)) {
        double largest = class == GPU_FLOAT32 ? FLT_MAX : DBL_MAX;
        uint16_t above = gpu_add_binary(builder, GPU_GREATER_EQUAL, vector,
                                        gpu_add_real(builder, class, -largest));
        uint16_t below =
            gpu_add_binary(builder, GPU_LESS_EQUAL, vector, gpu_add_real(builder, class, largest));
        rows = gpu_rows_where(builder, rows, gpu_add_binary(builder, GPU_AND, above, below));
    }
    uint16_t end =
        gpu_add_cast(builder, gpu_rows_extreme(builder, &rows, vector, is_high), GPU_FLOAT64);
    uint16_t exists = gpu_add_binary(builder, GPU_AND, gpu_add_unary(builder, GPU_ISFINITE, end),
                                     gpu_add_cast(builder, rows.length, GPU_BOOL));
    return gpu_add_where(builder, exists, end, otherwise);
}

static struct range find_range(struct gpu_builder *builder, const struct gpu_key_call *call,
                               uint16_t vector)
{
    static const char NOT_VECTORS[] = "lo and hi are numbers, not vectors.";
    uint16_t low = call->low ? gpu_read_number(builder, call->low, NOT_VECTORS) : 0;
    uint16_t high = call->high ? gpu_read_number(builder, call->high, NOT_VECTORS) : 0;
    if (!call->low)
        low = find_finite_end(builder, vector, false,
                              call->high ? high : gpu_add_real(builder, GPU_FLOAT64, 0));
    if (!call->high)
        high = find_finite_end(builder, vector, true,
                               call->low ? low : gpu_add_real(builder, GPU_FLOAT64, 1));
    uint16_t span = gpu_add_binary(builder, GPU_SUBTRACT, high, low);
    GPU_REQUIRE(builder, gpu_add_unary(builder, GPU_ISFINITE, span),
                "Bins need a finite range, and this one is from $0 to $1.", .shown = {low, high});
    GPU_REQUIRE(builder, gpu_add_binary(builder, GPU_LESS_EQUAL, low, high),
                "Bins go from lo up to hi, and lo is $0 where hi is $1.", .shown = {low, high});
    uint16_t is_point = gpu_add_binary(builder, GPU_EQUAL, low, high);
    uint16_t half = gpu_add_real(builder, GPU_FLOAT64, 0.5);
    return (struct range){
        gpu_add_where(builder, is_point, gpu_add_binary(builder, GPU_SUBTRACT, low, half), low),
        gpu_add_where(builder, is_point, gpu_add_binary(builder, GPU_ADD, high, half), high)};
}

/* Edges differ if a bin is as wide as the gap between floats at the range's far end. Just over half
 * of its width then moves that end. */
static void require_distinct_edges(struct gpu_builder *builder, struct range range, uint16_t width)
{
    uint16_t far = gpu_add_binary(builder, GPU_MAXIMUM, gpu_add_unary(builder, GPU_ABS, range.low),
                                  gpu_add_unary(builder, GPU_ABS, range.high));
    uint16_t nudge = gpu_add_binary(builder, GPU_MULTIPLY, width,
                                    gpu_add_real(builder, GPU_FLOAT64, 0.5 + DBL_EPSILON));
    uint16_t moves = gpu_add_binary(builder, GPU_NOT_EQUAL, far,
                                    gpu_add_binary(builder, GPU_SUBTRACT, far, nudge));
    uint16_t is_normal = gpu_add_binary(builder, GPU_GREATER_EQUAL, width,
                                        gpu_add_real(builder, GPU_FLOAT64, DBL_MIN));
    GPU_REQUIRE(builder, gpu_add_binary(builder, GPU_AND, moves, is_normal),
                "The range from $0 to $1 is too narrow for so many bins: float64 cannot tell "
                "their edges apart.",
                .shown = {range.low, range.high});
}

static struct axis make_bins(struct gpu_builder *builder, const struct gpu_key_call *call,
                             uint16_t vector)
{
    if (call->groups)
        GPU_REFUSE(builder, "groups does not go with bin, which has its own number of bins.");
    uint16_t count =
        read_cell_count(builder, call->bin_count, 1,
                        "The number of bins must be a whole number from 1, and not $0.");
    struct range range = find_range(builder, call, vector);
    uint16_t span = gpu_add_binary(builder, GPU_SUBTRACT, range.high, range.low);
    uint16_t width =
        gpu_add_binary(builder, GPU_DIVIDE, span, gpu_add_cast(builder, count, GPU_FLOAT64));
    require_distinct_edges(builder, range, width);
    uint16_t edge_count = gpu_add_binary(builder, GPU_ADD, count, gpu_add_int64(builder, 1));
    uint16_t edges =
        gpu_add_node(builder, (struct gpu_node){GPU_LINSPACE,
                                                GPU_FLOAT64,
                                                GPU_FLOAT64,
                                                4,
                                                .length = edge_count,
                                                {range.low, width, range.high, count}});
    return (struct axis){gpu_add_bin(builder, vector, range.low, range.high, width, count),
                         count,
                         gpu_most_length(builder, count),
                         {edges, GPU_FLOAT64, true, 0}};
}

static struct axis make_groups(struct gpu_builder *builder, const struct gpu_key_call *call,
                               uint16_t vector)
{
    uint16_t count = read_cell_count(builder, call->groups, 0,
                                     "groups must be a whole number from 0, and not $0.");
    uint16_t cell = vector;
    if (gpu_class_of(builder, vector) != GPU_INT32) {
        uint16_t is_int32 =
            gpu_add_binary(builder, GPU_AND, gpu_add_fits(builder, vector, GPU_INT32),
                           gpu_add_is_whole(builder, vector));
        cell = gpu_add_where(builder, is_int32, gpu_add_cast(builder, vector, GPU_INT32),
                             gpu_add_integer(builder, GPU_INT32, -1));
    }
    return (struct axis){cell,
                         count,
                         gpu_most_length(builder, count),
                         {gpu_add_indexes(builder, count), GPU_INT64, false, 0}};
}

static struct axis make_labels(struct gpu_builder *builder, const struct gpu_key_call *call,
                               uint16_t codes)
{
    struct gpu_labels *labels = call->vector->labels;
    if (call->groups)
        GPU_REFUSE(builder,
                   "groups does not go with a category, which has a group for each label.");
    uint16_t count = limit_count(builder, gpu_add_int64(builder, (int64_t)labels->count));
    builder->graph->longest_length = size_max(builder->graph->longest_length, labels->count);
    return (struct axis){
        codes,
        count,
        labels->count,
        {gpu_add_indexes(builder, count), GPU_INT64, false, gpu_hold_labels(builder, labels)}};
}

static struct axis make_distinct(struct gpu_builder *builder, const struct gpu_key_call *call,
                                 uint16_t vector)
{
    enum gpu_dtype dtype = call->vector->dtype;
    struct gpu_distinct distinct = gpu_find_distinct(builder, vector, false);
    bool is_byte = gpu_dtype_bytes(gpu_dtype_of(builder, vector)) == 1;
    return (struct axis){distinct.cell,
                         limit_count(builder, gpu_length_of(builder, distinct.values)),
                         is_byte ? UINT8_MAX + 1 : GPU_MAX_CELLS,
                         {gpu_add_cast(builder, distinct.values, dtype), dtype, false, 0}};
}

void gpu_rows_group(struct gpu_builder *builder, struct gpu_rows *rows, const struct gpu_call *call,
                    struct gpu_grouping *grouping)
{
    for (const struct gpu_key_call *key = call->keys; key < call->keys + call->key_count; key++) {
        builder->term = key->term;
        if (key->vector->texts && !key->vector->is_vector)
            GPU_REFUSE(builder, "$f groups by a vector, not by a string. Write a column's name "
                                "without quotes, or between backticks.");
        if (!key->vector->is_vector)
            GPU_REFUSE(builder, "$f groups by a vector, not by a number.");
        if (builder->status)
            return;
        uint16_t vector = gpu_rows_fit(builder, rows, key->vector->node);
        struct axis axis = key->bin_count        ? make_bins(builder, key, vector)
                           : key->vector->labels ? make_labels(builder, key, vector)
                           : key->groups         ? make_groups(builder, key, vector)
                                                 : make_distinct(builder, key, vector);
        builder->term = call->term;
        grouping->keys[grouping->key_count++] = axis.key;
        rows->most_cells =
            size_min(rows->most_cells * size_min(axis.most, GPU_MAX_CELLS), GPU_MAX_CELLS);
        if (key > call->keys) {
            axis.cell = gpu_add_pair(builder, rows->cell, axis.cell, rows->cell_count, axis.count);
            axis.count = gpu_limit_cells(builder, rows->cell_count, axis.count);
        }
        rows->cell = axis.cell;
        rows->cell_count = axis.count;
    }
}
