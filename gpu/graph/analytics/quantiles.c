/* Exact quantiles. Each lies between two elements, its targets, which are picked by their ranks in
 * their group: from sorted rows, or else by a radix selection.
 *
 * A selection finds each target's bits one digit at a time. A sweep counts the next digit of the
 * elements that share all earlier ones with a target, in a table with a line for each target. */
#include <math.h>

#include "gpu/graph/analytics/analytics.h"

enum { MOST_DIGITS = 6 };

/* The first digit of a float is wide enough that only NaN has the highest. */
struct digits {
    unsigned bits;
    uint8_t widths[MOST_DIGITS + 1]; /* up to a 0 */
};

static const struct digits DIGITS_BY_BYTES[] = {
    [1] = {8, {8}},
    [2] = {16, {8, 8}},
    [4] = {32, {12, 10, 10}},
    [8] = {64, {13, 11, 10, 10, 10, 10}},
};

/* Vectors have an element for each result, or for each target: first the lower ones and then the
 * upper. */
struct search {
    struct gpu_builder *builder;
    const struct gpu_rows *rows;
    uint16_t vector;
    uint16_t fractions;
    uint16_t group_count;
    uint16_t result_count;
    uint16_t target_count;
};

/* What picking finds. The counts are scalars, or have an element for each group. */
struct picked {
    uint16_t number_count; /* of elements that are not NaN */
    uint16_t nan_count;
    uint16_t targets; /* in the vector's class */
};

static uint16_t apply(const struct search *search, enum gpu_operation operation, uint16_t a,
                      uint16_t b)
{
    return gpu_add_binary(search->builder, operation, a, b);
}

static uint16_t apply_integer(const struct search *search, enum gpu_operation operation, uint16_t a,
                              int64_t b)
{
    return apply(search, operation, a,
                 gpu_add_integer(search->builder, gpu_class_of(search->builder, a), b));
}

static uint16_t gather(const struct search *search, uint16_t node, uint16_t indexes)
{
    bool is_vector = gpu_node_is_vector(gpu_node_of(search->builder, node));
    return is_vector ? gpu_add_gather(search->builder, node, indexes) : node;
}

/* These two take indexes of results or of targets. */
static uint16_t find_group(const struct search *search, uint16_t indexes)
{
    return apply(search, GPU_REMAINDER, indexes, search->group_count);
}

/* The rank at which the quantile lies, with a fraction, as NumPy's linear method has it. */
static uint16_t find_position(const struct search *search, uint16_t indexes, uint16_t number_count)
{
    uint16_t result = apply(search, GPU_REMAINDER, indexes, search->result_count);
    uint16_t fraction = gather(search, search->fractions,
                               apply(search, GPU_FLOOR_DIVIDE, result, search->group_count));
    uint16_t last = apply_integer(search, GPU_SUBTRACT,
                                  gather(search, number_count, find_group(search, indexes)), 1);
    return apply(search, GPU_MULTIPLY, gpu_add_cast(search->builder, last, GPU_FLOAT64), fraction);
}

/* Of each target in its group. That of an empty group is garbage, which reaches no memory. */
static uint16_t find_ranks(const struct search *search, uint16_t number_count)
{
    struct gpu_builder *builder = search->builder;
    uint16_t indexes = gpu_add_indexes(builder, search->target_count);
    uint16_t position = find_position(search, indexes, number_count);
    uint16_t rank = gpu_add_where(builder, apply(search, GPU_LESS, indexes, search->result_count),
                                  gpu_add_unary(builder, GPU_FLOOR, position),
                                  gpu_add_unary(builder, GPU_CEIL, position));
    return gpu_add_cast(builder, rank, GPU_INT64);
}

static uint16_t find_target_groups(const struct search *search)
{
    return find_group(search, gpu_add_indexes(search->builder, search->target_count));
}

/* Rows that are left out go to the end, where no rank reaches them. */
static struct picked pick_from_sorted(const struct search *search)
{
    struct gpu_builder *builder = search->builder;
    const struct gpu_rows *rows = search->rows;
    enum gpu_dtype class = gpu_class_of(builder, search->vector);
    struct gpu_rows numbers = gpu_rows_without_nan(builder, *rows, search->vector);
    uint16_t count = gpu_rows_count(builder, rows);
    struct picked picked = {.number_count = gpu_rows_count(builder, &numbers)};
    picked.nan_count = apply(search, GPU_SUBTRACT, count, picked.number_count);
    uint16_t ranks = find_ranks(search, picked.number_count);
    if (!rows->cell) {
        uint16_t masked =
            gpu_rows_mask(builder, rows, search->vector, gpu_add_far_end(builder, class, true));
        picked.targets = gather(search, gpu_add_sort(builder, GPU_SORT, masked, false), ranks);
        return picked;
    }
    uint16_t end = gpu_add_integer(builder, GPU_INT32, INT32_MAX);
    uint16_t is_in_table =
        gpu_add_within(builder, rows->cell, gpu_add_integer(builder, GPU_INT32, 0), end);
    uint16_t cells =
        gpu_rows_mask(builder, rows, gpu_add_where(builder, is_in_table, rows->cell, end), end);
    uint16_t by_value = gpu_add_sort(builder, GPU_ARGSORT, search->vector, false);
    uint16_t by_cell = gpu_add_sort(builder, GPU_ARGSORT, gather(search, cells, by_value), false);
    uint16_t starts = apply(search, GPU_SUBTRACT, gpu_add_cumsum(builder, count), count);
    ranks = apply(search, GPU_ADD, ranks, gather(search, starts, find_target_groups(search)));
    picked.targets =
        gather(search, search->vector, gather(search, by_value, gather(search, by_cell, ranks)));
    return picked;
}

/* A radix selection, after some digits. */
struct selection {
    uint16_t bits;  /* of each row, in the order of its value */
    unsigned shift; /* the bits below this are still to be found */
    uint16_t line_count;
    uint16_t first_cells; /* of each row's line, or negative if it has none */

    /* For each target. */
    uint16_t firsts; /* the first cell of its line */
    uint16_t ranks;  /* in its line */
    uint16_t found_bits;

    /* For each cell of the last digit's table. */
    uint16_t cells; /* of the rows */
    uint16_t counts;
    uint16_t totals; /* up to it */
};

static void count_digits(const struct search *search, struct selection *selection, unsigned width)
{
    struct gpu_builder *builder = search->builder;
    struct gpu_rows rows = *search->rows;
    selection->shift -= width;
    rows.cell = selection->cells =
        gpu_add_step(builder, GPU_DIGIT, GPU_INT32,
                     (uint16_t[]){selection->bits, selection->first_cells,
                                  gpu_add_int64(builder, selection->shift),
                                  gpu_add_int64(builder, (1 << width) - 1)},
                     4);
    rows.cell_count = apply_integer(search, GPU_MULTIPLY, selection->line_count, 1 << width);
    selection->counts = gpu_rows_count(builder, &rows);
    selection->totals = gpu_add_cumsum(builder, selection->counts);
}

static uint16_t count_before(const struct search *search, const struct selection *selection,
                             uint16_t cells)
{
    return apply(search, GPU_SUBTRACT, gather(search, selection->totals, cells),
                 gather(search, selection->counts, cells));
}

/* Finds each target's digit. Targets that share it take one line in the next table. */
static void choose_digits(const struct search *search, struct selection *selection, unsigned width,
                          unsigned next_width)
{
    struct gpu_builder *builder = search->builder;
    uint16_t first = selection->firsts;
    uint16_t rank =
        apply(search, GPU_ADD, selection->ranks, count_before(search, selection, first));
    uint16_t narrow_cell = apply_integer(
        search, GPU_ADD, gpu_add_finding(builder, GPU_SEARCH, rank, selection->totals), 1);
    uint16_t cell = gpu_add_cast(builder, narrow_cell, GPU_INT64);
    uint16_t earlier_bits = apply_integer(search, GPU_MULTIPLY, selection->found_bits, 1 << width);
    selection->found_bits =
        apply(search, GPU_ADD, earlier_bits, apply(search, GPU_SUBTRACT, cell, first));
    if (selection->shift == 0)
        return;
    selection->found_bits = gpu_add_stored(builder, selection->found_bits);
    selection->ranks = gpu_add_stored(
        builder, apply(search, GPU_SUBTRACT, rank, count_before(search, selection, cell)));
    struct gpu_rows targets = {search->target_count, .cell = narrow_cell,
                               .cell_count = gpu_length_of(builder, selection->counts)};
    uint16_t numbers =
        apply_integer(search, GPU_ADD, gpu_add_indexes(builder, search->target_count), 1);
    uint16_t owners =
        gpu_rows_extreme(builder, &targets, gpu_add_cast(builder, numbers, GPU_UINT64), true);
    uint16_t lines =
        apply_integer(search, GPU_SUBTRACT, gpu_add_cast(builder, owners, GPU_INT32), 1);
    uint16_t firsts = apply_integer(search, GPU_MULTIPLY, lines, 1 << next_width);
    selection->first_cells = gpu_add_finding(builder, GPU_LOOKUP, selection->cells, firsts);
    selection->firsts =
        gpu_add_cast(builder, gather(search, firsts, gpu_add_stored(builder, cell)), GPU_INT64);
    selection->line_count = search->target_count;
}

/* From the first digit's table. */
static struct picked count_groups(const struct search *search, const struct selection *selection,
                                  unsigned width)
{
    struct gpu_builder *builder = search->builder;
    uint16_t first = apply_integer(search, GPU_MULTIPLY,
                                   gpu_add_indexes(builder, search->group_count), 1 << width);
    uint16_t last = apply_integer(search, GPU_ADD, first, (1 << width) - 1);
    uint16_t nan_count = gpu_dtype_is_real(gpu_class_of(builder, search->vector))
                             ? gather(search, selection->counts, last)
                             : gpu_add_int64(builder, 0);
    uint16_t count = apply(search, GPU_SUBTRACT, gather(search, selection->totals, last),
                           count_before(search, selection, first));
    return (struct picked){apply(search, GPU_SUBTRACT, count, nan_count), nan_count, 0};
}

/* Short integers have fewer digits than their class. */
static const struct digits *find_digits(const struct search *search)
{
    enum gpu_dtype dtype = gpu_dtype_of(search->builder, search->vector);
    bool is_short = !gpu_dtype_is_real(dtype) && gpu_dtype_class(dtype) == GPU_INT32;
    return &DIGITS_BY_BYTES[gpu_dtype_bytes(is_short ? dtype : gpu_dtype_class(dtype))];
}

static struct picked select_by_digits(const struct search *search)
{
    struct gpu_builder *builder = search->builder;
    const struct digits *digits = find_digits(search);
    enum gpu_dtype dtype = gpu_dtype_of(builder, search->vector);
    bool is_short = digits->bits < 32;
    int64_t lowest = is_short ? (int64_t)gpu_dtype_lowest(dtype) : 0;
    uint16_t first_cells = gpu_add_integer(builder, GPU_INT32, 0);
    if (search->rows->cell)
        first_cells = gpu_add_pair(builder, search->rows->cell, first_cells, search->group_count,
                                   gpu_add_int64(builder, 1 << digits->widths[0]));
    struct selection selection = {
        is_short ? apply_integer(search, GPU_SUBTRACT, search->vector, lowest)
                 : gpu_add_order(builder, search->vector),
        digits->bits,
        search->group_count,
        first_cells,
        apply_integer(search, GPU_MULTIPLY, find_target_groups(search), 1 << digits->widths[0]),
        .found_bits = gpu_add_int64(builder, 0)};
    struct picked picked = {0};
    for (size_t digit = 0; selection.shift > 0; digit++) {
        count_digits(search, &selection, digits->widths[digit]);
        if (digit == 0) {
            picked = count_groups(search, &selection, digits->widths[digit]);
            selection.ranks = find_ranks(search, picked.number_count);
        }
        choose_digits(search, &selection, digits->widths[digit], digits->widths[digit + 1]);
    }
    picked.targets =
        is_short ? apply_integer(search, GPU_ADD, selection.found_bits, lowest)
                 : gpu_add_unorder(builder, selection.found_bits, gpu_dtype_class(dtype), false);
    return picked;
}

/* A selection pays while its tables are smaller than the vector. */
static bool should_select(const struct search *search, size_t most_fractions)
{
    const struct gpu_rows *rows = search->rows;
    const struct digits *digits = find_digits(search);
    double most_cells =
        (double)rows->most_cells *
        fmax(1 << digits->widths[0], 2.0 * (double)most_fractions * (1 << digits->widths[1]));
    return !gpu_prefers_sorting(search->builder, rows->length) &&
           most_cells <=
               (double)size_min(gpu_most_length(search->builder, rows->length), GPU_MAX_CELLS);
}

/* As NumPy, which starts from the nearer end, and takes the plain mean for a median. That form also
 * serves where the distance is infinite. */
static uint16_t interpolate(const struct search *search, uint16_t low, uint16_t high,
                            uint16_t position, bool is_median)
{
    struct gpu_builder *builder = search->builder;
    uint16_t part =
        apply(search, GPU_SUBTRACT, position, gpu_add_unary(builder, GPU_FLOOR, position));
    uint16_t rest = apply(search, GPU_SUBTRACT, gpu_add_real(builder, GPU_FLOAT64, 1), part);
    uint16_t between = apply(search, GPU_ADD, apply(search, GPU_MULTIPLY, low, rest),
                             apply(search, GPU_MULTIPLY, high, part));
    if (!is_median) {
        uint16_t gap = apply(search, GPU_SUBTRACT, high, low);
        uint16_t from_nearer = gpu_add_where(
            builder, apply(search, GPU_LESS, part, gpu_add_real(builder, GPU_FLOAT64, 0.5)),
            apply(search, GPU_ADD, low, apply(search, GPU_MULTIPLY, gap, part)),
            apply(search, GPU_SUBTRACT, high, apply(search, GPU_MULTIPLY, gap, rest)));
        between =
            gpu_add_where(builder, gpu_add_unary(builder, GPU_ISFINITE, gap), from_nearer, between);
    }
    return gpu_add_where(builder, apply(search, GPU_EQUAL, low, high), low, between);
}

uint16_t gpu_rows_quantiles(struct gpu_builder *builder, const struct gpu_rows *rows,
                            uint16_t vector, uint16_t fractions, bool skips_nan)
{
    uint16_t one = gpu_add_int64(builder, 1);
    bool is_list = gpu_node_is_vector(gpu_node_of(builder, fractions));
    uint16_t fraction_count = is_list ? gpu_length_of(builder, fractions) : one;
    struct search search = {builder, rows, vector,
                            fractions ? fractions : gpu_add_real(builder, GPU_FLOAT64, 0.5),
                            .group_count = rows->cell ? rows->cell_count : one};
    search.result_count =
        is_list ? gpu_limit_cells(builder, fraction_count, search.group_count) : search.group_count;
    search.target_count = apply_integer(&search, GPU_MULTIPLY, search.result_count, 2);
    struct picked picked = should_select(&search, gpu_most_length(builder, fraction_count))
                               ? select_by_digits(&search)
                               : pick_from_sorted(&search);
    uint16_t targets = gpu_add_cast(builder, picked.targets, GPU_FLOAT64);
    uint16_t indexes = gpu_add_indexes(builder, search.result_count);
    uint16_t groups = find_group(&search, indexes);
    uint16_t quantiles =
        interpolate(&search, gather(&search, targets, indexes),
                    gather(&search, targets, apply(&search, GPU_ADD, indexes, search.result_count)),
                    find_position(&search, indexes, picked.number_count), !fractions);
    uint16_t exists = gpu_add_cast(builder, gather(&search, picked.number_count, groups), GPU_BOOL);
    if (!skips_nan)
        exists =
            apply(&search, GPU_AND, exists,
                  apply_integer(&search, GPU_EQUAL, gather(&search, picked.nan_count, groups), 0));
    quantiles = gpu_add_where(builder, exists, quantiles, gpu_add_real(builder, GPU_FLOAT64, NAN));
    return is_list || rows->cell ? quantiles : gpu_add_only_element(builder, quantiles);
}
