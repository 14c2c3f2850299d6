/* What can be done with a category. Labels are sorted, so codes compare as their labels do. */
#include <math.h>
#include <stdlib.h>

#include "gpu/graph/analytics/analytics.h"
#include "gpu/graph/kinds/kinds.h"

/* isin tests stretches of codes one by one, or looks each code up in a table. A look-up costs less
 * than two tests, but a long table must first get to the device. */
enum { SHORT_TABLE_CODES = 4096, MOST_TESTED_STRETCHES = 4 };

static uint16_t add_int32(struct gpu_builder *builder, int64_t integer)
{
    return gpu_add_integer(builder, GPU_INT32, integer);
}

static uint16_t add_between(struct gpu_builder *builder, uint16_t codes, int64_t low, int64_t high)
{
    uint16_t low_node = add_int32(builder, low);
    return gpu_add_within(builder, codes, low_node, add_int32(builder, high));
}

static uint16_t add_is_present(struct gpu_builder *builder, uint16_t codes)
{
    return add_between(builder, codes, 0, INT32_MAX);
}

/* NaN and null are a missing label, and an empty vector is no labels. Other numbers give NULL. */
static const struct gpu_texts *find_texts(struct gpu_builder *builder,
                                          const struct gpu_value *value)
{
    if (value->texts)
        return value->texts;
    bool is_null = gpu_value_is_literal(value) && isnan(gpu_literal_real(value->literal));
    bool is_empty = value->is_vector && gpu_length_of(builder, value->node) == 0 &&
                    !gpu_value_is_category(value);
    struct gpu_texts *texts =
        is_null || is_empty ? gpu_builder_take(builder, 1, sizeof *texts + sizeof texts->items[0])
                            : NULL;
    if (texts)
        *texts = (struct gpu_texts){is_null, is_empty, false};
    return texts;
}

struct gpu_value gpu_value_as_category(struct gpu_builder *builder, const struct gpu_value *value)
{
    if (gpu_value_is_category(value))
        return *value;
    const struct gpu_texts *texts = find_texts(builder, value);
    if (!texts) {
        GPU_REFUSE(builder, "$f is given both text and numbers. A label goes in quotes, as in "
                            "\"7\", and a column's name in backticks or none.");
        return (struct gpu_value){0};
    }
    int32_t *codes = NULL;
    struct gpu_labels *labels = gpu_make_labels(builder, texts->items, texts->count, &codes);
    if (!labels)
        return (struct gpu_value){0};
    return gpu_value_of_codes(builder,
                              texts->is_list ? gpu_add_list(builder, codes, texts->count)
                                             : add_int32(builder, codes[0]),
                              labels);
}

struct gpu_value gpu_category_to_ranks(struct gpu_builder *builder, const struct gpu_value *value)
{
    enum gpu_dtype dtype = value->labels->count <= 1 << 24 ? GPU_FLOAT32 : GPU_FLOAT64;
    uint16_t is_present = add_is_present(builder, value->node);
    uint16_t rank = gpu_add_cast(builder, value->node, dtype);
    struct gpu_value ranks = gpu_value_of_node(
        builder, gpu_add_where(builder, is_present, rank, gpu_add_real(builder, dtype, NAN)),
        dtype);
    ranks.labels = value->labels;
    return ranks;
}

struct gpu_value gpu_category_from_ranks(struct gpu_builder *builder, uint16_t ranks,
                                         struct gpu_labels *labels)
{
    uint16_t is_missing = gpu_add_unary(builder, GPU_ISNAN, ranks);
    uint16_t missing = gpu_add_real(builder, gpu_class_of(builder, ranks), GPU_MISSING_CODE);
    uint16_t codes = gpu_add_where(builder, is_missing, missing, ranks);
    return gpu_value_of_codes(builder, gpu_add_cast(builder, codes, GPU_INT32), labels);
}

/* It is one test of a range, which a `where` turns into a filter. */
static uint16_t compare_with_label(struct gpu_builder *builder, enum gpu_operation comparison,
                                   const struct gpu_value *category, struct gpu_label label)
{
    if (!label.text)
        return add_between(builder, category->node, 1, 0);
    int64_t first = (int64_t)gpu_labels_count_below(category->labels, label);
    int64_t after = first + (gpu_labels_find(category->labels, label) != GPU_MISSING_CODE);
    int64_t low = comparison == GPU_LESS || comparison == GPU_LESS_EQUAL ? 0
                  : comparison == GPU_GREATER                            ? after
                                                                         : first;
    int64_t end = comparison == GPU_GREATER || comparison == GPU_GREATER_EQUAL ? INT32_MAX
                  : comparison == GPU_LESS                                     ? first
                                                                               : after;
    return add_between(builder, category->node, low, end - 1);
}

static uint16_t compare(struct gpu_builder *builder, enum gpu_operation comparison,
                        const struct gpu_value *a, const struct gpu_value *b)
{
    if (!gpu_value_is_category(a) && gpu_value_is_category(b)) {
        const struct gpu_value *other = a;
        a = b;
        b = other;
        comparison = gpu_comparison_mirror(comparison);
    }
    struct gpu_value pair[2] = {gpu_value_as_category(builder, a)};
    const struct gpu_texts *texts = find_texts(builder, b);
    if (texts && !texts->is_list && !builder->status)
        return compare_with_label(builder, comparison, &pair[0], texts->items[0]);
    pair[1] = gpu_value_as_category(builder, b);
    gpu_categories_unify(builder, pair);
    gpu_values_join(builder, pair, 2, true);
    uint16_t holds = gpu_add_binary(builder, comparison, pair[0].node, pair[1].node);
    uint16_t lower = gpu_add_binary(builder, GPU_MINIMUM, pair[0].node, pair[1].node);
    return gpu_add_binary(builder, GPU_AND, holds, add_is_present(builder, lower));
}

static int compare_codes(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

static uint16_t look_up_codes(struct gpu_builder *builder, const struct gpu_value *category,
                              const int32_t *codes, size_t count)
{
    size_t table_count = (size_t)codes[count - 1] + 1;
    if (!category->is_vector)
        table_count = category->labels->count;
    int32_t *table = gpu_builder_take(builder, table_count + 1, sizeof *table);
    for (size_t index = 0; table && index < count; index++)
        table[codes[index]] = INT32_MAX;
    return add_between(builder, gpu_add_recoding(builder, category, table, table_count), INT32_MAX,
                       INT32_MAX);
}

static uint16_t find_among_texts(struct gpu_builder *builder, const struct gpu_value *category,
                                 const struct gpu_texts *texts)
{
    int32_t *codes = gpu_builder_take(builder, texts->count + 1, sizeof *codes);
    if (!codes)
        return 0;
    size_t count = 0;
    for (size_t index = 0; index < texts->count; index++) {
        codes[count] = (int32_t)gpu_labels_find(category->labels, texts->items[index]);
        count += codes[count] != GPU_MISSING_CODE;
    }
    qsort(codes, count, sizeof *codes, compare_codes);
    uint16_t found = add_between(builder, category->node, 1, 0);
    for (size_t first = 0, end = 1, stretches = 0; first < count; first = end++, stretches++) {
        if (stretches == (codes[count - 1] < SHORT_TABLE_CODES ? 1 : MOST_TESTED_STRETCHES))
            return look_up_codes(builder, category, codes, count);
        while (end < count && codes[end] - codes[end - 1] <= 1)
            end++;
        uint16_t within = add_between(builder, category->node, codes[first], codes[end - 1]);
        found = first == 0 ? within : gpu_add_binary(builder, GPU_OR, found, within);
    }
    return found;
}

static uint16_t find_among(struct gpu_builder *builder, const struct gpu_value *sought,
                           const struct gpu_value *values)
{
    struct gpu_value pair[2] = {gpu_value_as_category(builder, sought)};
    const struct gpu_texts *texts = find_texts(builder, values);
    if (texts && !builder->status)
        return find_among_texts(builder, &pair[0], texts);
    pair[1] = gpu_value_as_category(builder, values);
    gpu_categories_unify(builder, pair);
    if (builder->status)
        return 0;
    uint16_t found = gpu_build_isin(builder, &pair[0], &pair[1], 1).node;
    return gpu_add_binary(builder, GPU_AND, found, add_is_present(builder, pair[0].node));
}

static struct gpu_value choose(struct gpu_builder *builder,
                               const struct gpu_value *const arguments[])
{
    struct gpu_value values[3] = {*arguments[0]};
    if (gpu_value_is_text(arguments[0]))
        GPU_REFUSE(builder,
                   "The condition of where cannot be text. Compare it, as in c == \"AA\".");
    values[1] = gpu_value_as_category(builder, arguments[1]);
    values[2] = gpu_value_as_category(builder, arguments[2]);
    gpu_categories_unify(builder, values + 1);
    if (builder->status)
        return values[0];
    return gpu_value_of_codes(builder, gpu_build_elementwise(builder, GPU_WHERE, values, 3).node,
                              values[1].labels);
}

static struct gpu_value make_category(struct gpu_builder *builder, const struct gpu_value *numbers,
                                      const struct gpu_value *list)
{
    const struct gpu_texts *texts = find_texts(builder, list);
    if (gpu_value_is_text(numbers) || !texts || !texts->is_list) {
        GPU_REFUSE(builder, "category takes numbers and a list of strings, as in "
                            "category(x > 0, [\"low\", \"high\"]).");
        return *numbers;
    }
    int32_t *table = NULL;
    struct gpu_labels *labels = gpu_make_labels(builder, texts->items, texts->count, &table);
    uint16_t node =
        gpu_value_is_literal(numbers) ? gpu_value_own_node(builder, numbers) : numbers->node;
    if (gpu_dtype_is_real(gpu_dtype_of(builder, node))) {
        uint16_t is_missing = gpu_add_unary(builder, GPU_ISNAN, node);
        node = gpu_add_where(builder, is_missing,
                             gpu_add_real(builder, gpu_class_of(builder, node), GPU_MISSING_CODE),
                             node);
    }
    uint16_t is_int32 = gpu_add_binary(builder, GPU_AND, gpu_add_fits(builder, node, GPU_INT32),
                                       gpu_add_is_whole(builder, node));
    node = gpu_add_cast(builder, node, GPU_INT32);
    uint16_t is_code = add_between(builder, node, GPU_MISSING_CODE, (int64_t)texts->count - 1);
    GPU_REQUIRE(builder, gpu_add_binary(builder, GPU_AND, is_int32, is_code),
                "With $0 labels, the codes of category are whole numbers from 0 and below $0. A "
                "missing label has -1 or NaN.",
                .shown = {gpu_add_int64(builder, (int64_t)texts->count)});
    struct gpu_value codes = gpu_value_of_node(builder, node, GPU_INT32);
    return gpu_value_of_codes(builder, gpu_add_recoding(builder, &codes, table, texts->count),
                              labels);
}

static struct gpu_value list_labels(struct gpu_builder *builder, const struct gpu_value *value)
{
    if (!gpu_value_is_text(value))
        GPU_REFUSE(builder, "labels takes a category. For the distinct numbers, write unique(x).");
    struct gpu_labels *labels = gpu_value_as_category(builder, value).labels;
    if (!labels || builder->status)
        return *value;
    builder->graph->longest_length = size_max(builder->graph->longest_length, labels->count);
    uint16_t count = gpu_add_int64(builder, (int64_t)labels->count);
    return gpu_value_of_codes(builder, gpu_add_indexes(builder, count), labels);
}

struct gpu_value gpu_build_of_categories(struct gpu_builder *builder, enum gpu_operation operation,
                                         const struct gpu_value *const arguments[])
{
    uint16_t test = 0;
    switch (operation) {
    case GPU_WHERE:
        return choose(builder, arguments);
    case GPU_CATEGORY:
        return make_category(builder, arguments[0], arguments[1]);
    case GPU_LABELS:
        return list_labels(builder, arguments[0]);
    case GPU_ISNAN:
        test = add_between(builder, gpu_value_as_category(builder, arguments[0]).node, INT32_MIN,
                           GPU_MISSING_CODE);
        break;
    case GPU_ISIN:
        test = find_among(builder, arguments[0], arguments[1]);
        break;
    case GPU_NOT_EQUAL:
        test = gpu_add_not(builder, compare(builder, GPU_EQUAL, arguments[0], arguments[1]));
        break;
    default:
        test = compare(builder, operation, arguments[0], arguments[1]);
    }
    return gpu_value_of_node(builder, test, GPU_BOOL);
}
