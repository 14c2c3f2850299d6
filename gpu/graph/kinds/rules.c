/* Which operations take which kinds, and what kind their results have. */
#include <math.h>

#include "gpu/expr/unquoted_date.h"
#include "gpu/graph/kinds/kinds.h"

#define NO_ARITHMETIC                                                                              \
    "$f takes numbers, and this is a category. A category takes comparisons with labels, isin, "   \
    "isnan, indexing, sort, unique and count, and can stand in by."
#define NO_STRING                                                                                  \
    "$f takes numbers, and this is a string. Only a category or a time compares with one. To "     \
    "quote a name, put it between backticks."

enum {
    PASSES_ELEMENTS = 1, /* of its first argument, whatever they stand for */
    ORDERS = 2,          /* and so can work on the ranks of labels */
    KEEPS_TIME = 4,      /* of its first argument */
    ACCUMULATES = 8,     /* in a dtype that follows its argument's */
};

static const uint8_t TRAITS[GPU_OPERATION_COUNT] = {
    [GPU_INDEX] = PASSES_ELEMENTS | KEEPS_TIME,
    [GPU_SLICE] = PASSES_ELEMENTS | KEEPS_TIME,
    [GPU_SORT] = ORDERS | KEEPS_TIME,
    [GPU_UNIQUE] = ORDERS | KEEPS_TIME,
    [GPU_ARGSORT] = ORDERS,
    [GPU_COUNT] = ORDERS,
    [GPU_TOPK] = KEEPS_TIME,
    [GPU_CLIP] = KEEPS_TIME,
    [GPU_MIN] = KEEPS_TIME,
    [GPU_MAX] = KEEPS_TIME,
    [GPU_NANMIN] = KEEPS_TIME,
    [GPU_NANMAX] = KEEPS_TIME,
    [GPU_MEAN] = KEEPS_TIME,
    [GPU_NANMEAN] = KEEPS_TIME,
    [GPU_MEDIAN] = KEEPS_TIME,
    [GPU_NANMEDIAN] = KEEPS_TIME,
    [GPU_QUANTILE] = KEEPS_TIME,
    [GPU_NANQUANTILE] = KEEPS_TIME,
    [GPU_FLOOR] = KEEPS_TIME,
    [GPU_CEIL] = KEEPS_TIME,
    [GPU_ROUND] = KEEPS_TIME,
    [GPU_NAN_TO_NUM] = KEEPS_TIME,
    [GPU_DOT] = ACCUMULATES,
    [GPU_CUMSUM] = ACCUMULATES,
    [GPU_NANCUMSUM] = ACCUMULATES,
};

static bool is_time(const struct gpu_value *value)
{
    return value && value->kind == GPU_KIND_TIME;
}

static bool is_text(const struct gpu_value *value)
{
    return value && gpu_value_is_text(value);
}

static bool is_test(enum gpu_operation operation)
{
    enum gpu_rule rule = gpu_operation_rule(operation);
    return rule == GPU_COMPARING || rule == GPU_TESTING || operation == GPU_ISIN;
}

/* Where the answer is the same, a narrow column stays as it is, and so as quick. */
static bool needs_int64(enum gpu_operation operation, size_t position)
{
    if (is_test(operation) || TRAITS[operation] & PASSES_ELEMENTS ||
        (operation == GPU_WHERE && position == 0))
        return false;
    return TRAITS[operation] & ACCUMULATES ||
           (gpu_operation_rule(operation) != GPU_REDUCING && !gpu_operation_is_analytic(operation));
}

static struct gpu_value adapt(struct gpu_builder *builder, enum gpu_operation operation,
                              size_t position, const struct gpu_value *value, bool meets_time)
{
    bool is_first = position == 0;
    if (value->texts && meets_time && (is_text(value) || is_test(operation)))
        return gpu_value_as_time(builder, value);
    if (is_text(value) && is_first && (TRAITS[operation] & PASSES_ELEMENTS || operation == GPU_LEN))
        return gpu_value_as_category(builder, value);
    if (is_text(value) && is_first && TRAITS[operation] & ORDERS) {
        struct gpu_value category = gpu_value_as_category(builder, value);
        return builder->status ? category : gpu_category_to_ranks(builder, &category);
    }
    if (is_text(value))
        GPU_REFUSE(builder, gpu_value_is_category(value) ? NO_ARITHMETIC : NO_STRING);
    struct gpu_value number = *value;
    number.texts = NULL;
    if (value->counts_as_int64 && needs_int64(operation, position)) {
        number.dtype = GPU_INT64;
        number.counts_as_int64 = false;
    }
    return number;
}

void gpu_kinds_adapt(struct gpu_builder *builder, enum gpu_operation operation,
                     const struct gpu_value *arguments[], size_t count)
{
    bool meets_time = false;
    for (size_t position = 0; position < count; position++)
        meets_time |= is_time(arguments[position]);
    for (size_t position = 0; position < count && !builder->status; position++) {
        const struct gpu_value *value = arguments[position];
        if (!value || (!value->texts && !value->labels && !value->counts_as_int64))
            continue;
        struct gpu_value *adapted = gpu_builder_take(builder, 1, sizeof *adapted);
        if (!adapted)
            return;
        *adapted = adapt(builder, operation, position, value, meets_time);
        adapted->grouping = value->grouping;
        arguments[position] = adapted;
    }
}

static bool gives_time(enum gpu_operation operation, const struct gpu_value *const arguments[])
{
    switch (operation) {
    case GPU_ADD:
        return is_time(arguments[0]) != is_time(arguments[1]);
    case GPU_SUBTRACT:
        return is_time(arguments[0]) && !is_time(arguments[1]);
    case GPU_MINIMUM:
    case GPU_MAXIMUM:
        return is_time(arguments[0]) || is_time(arguments[1]);
    case GPU_WHERE:
        return is_time(arguments[1]) || is_time(arguments[2]);
    default:
        return TRAITS[operation] & KEEPS_TIME && is_time(arguments[0]);
    }
}

void gpu_kinds_pass_on(struct gpu_builder *builder, enum gpu_operation operation,
                       const struct gpu_value *const arguments[], struct gpu_value *result)
{
    const struct gpu_value *first = arguments[0];
    if (builder->status || !first || TRAITS[operation] & PASSES_ELEMENTS)
        return;
    if (first->labels && (operation == GPU_SORT || operation == GPU_UNIQUE)) {
        *result = gpu_category_from_ranks(builder, result->node, first->labels);
        return;
    }
    bool is_a_time = result->dtype == GPU_FLOAT64 && gives_time(operation, arguments);
    result->kind = is_a_time ? GPU_KIND_TIME : GPU_KIND_NUMBER;
    result->counts_as_int64 = first->counts_as_int64 && result->dtype == first->dtype;
}

/* As in left >= 2013, which would mean a moment of 1970. */
static bool compares_with_year(const struct gpu_builder *builder, size_t position,
                               const struct gpu_value *value)
{
    const struct gpu_term *terms = builder->graph->script->terms;
    const struct gpu_term *other = &terms[builder->term->arguments[!position]];
    return is_time(value) && terms[builder->term->arguments[position]].operation == GPU_NAME &&
           other->operation == GPU_NUMBER && other->literal.kind == GPU_SIGNED &&
           gpu_is_recent_year(other->literal.integer);
}

bool gpu_kinds_build(struct gpu_builder *builder, enum gpu_operation operation,
                     const struct gpu_value *const arguments[], struct gpu_value *result)
{
    size_t first = operation == GPU_WHERE;
    const struct gpu_value *a = arguments[first];
    const struct gpu_value *b = arguments[first + 1];
    bool takes_categories = gpu_operation_rule(operation) == GPU_COMPARING ||
                            operation == GPU_ISNAN || operation == GPU_ISIN ||
                            operation == GPU_WHERE;
    bool has_categories = (is_text(a) || is_text(b)) && !is_time(a) && !is_time(b);
    if (gpu_operation_rule(operation) == GPU_COMPARING &&
        (compares_with_year(builder, 0, a) || compares_with_year(builder, 1, b)))
        GPU_REFUSE(builder, "This looks like a year without quotes. Write one as in \"2013\", or "
                            "seconds since 1970 as in time(2013).");
    else if ((takes_categories && has_categories) || operation == GPU_CATEGORY ||
             operation == GPU_LABELS)
        *result = gpu_build_of_categories(builder, operation, arguments);
    else if (operation == GPU_TIME)
        *result = gpu_value_as_time(builder, a);
    else if (gpu_operation_is_of_kinds(operation))
        *result = gpu_build_part_of_time(builder, operation, a);
    else
        return false;
    return true;
}

struct gpu_value gpu_kinds_settle(struct gpu_builder *builder, const struct gpu_value *value)
{
    return is_text(value) ? gpu_value_as_category(builder, value) : *value;
}

void gpu_kinds_refuse_unquoted_date(struct gpu_builder *builder, const struct gpu_value *value)
{
    const struct gpu_script *script = builder->graph->script;
    if (!script->unquoted_date || !is_time(value))
        return;
    builder->term = &script->terms[script->unquoted_date - 1];
    GPU_REFUSE(builder, "This looks like a date without quotes. Write a date as in \"2013-06-01\", "
                        "and arithmetic with spaces.");
}

void gpu_kinds_require_number(struct gpu_builder *builder, const struct gpu_value *value)
{
    if (is_text(value))
        GPU_REFUSE(builder, gpu_value_is_category(value) ? NO_ARITHMETIC : NO_STRING);
}

/* NULL unless they are strings, perhaps with NaN for a missing one. */
static struct gpu_texts *gather_texts(struct gpu_builder *builder, const struct gpu_value *items,
                                      size_t count)
{
    size_t strings = 0;
    for (const struct gpu_value *item = items; item < items + count; item++) {
        bool is_string = item->texts && !item->texts->is_list;
        if (!is_string && !(gpu_value_is_literal(item) && isnan(gpu_literal_real(item->literal))))
            return NULL;
        strings += is_string;
    }
    struct gpu_texts *texts =
        strings ? gpu_builder_take(builder, 1, sizeof *texts + count * sizeof texts->items[0])
                : NULL;
    if (texts)
        *texts = (struct gpu_texts){count, true, true};
    for (size_t index = 0; texts && index < count; index++) {
        if (!items[index].texts)
            continue;
        texts->items[index] = items[index].texts->items[0];
        texts->are_numbers &= items[index].texts->are_numbers;
    }
    return texts;
}

struct gpu_value gpu_kinds_build_list(struct gpu_builder *builder, const struct gpu_value *items,
                                      size_t count, const struct gpu_value *sought)
{
    struct gpu_texts *texts = gather_texts(builder, items, count);
    struct gpu_value list = {.node = GPU_ABSENT, .texts = texts};
    bool are_times = count > 0;
    for (size_t index = 0; index < count && !is_text(&list); index++) {
        gpu_kinds_require_number(builder, &items[index]);
        are_times &= is_time(&items[index]);
    }
    if (sought && !is_text(sought) && !is_text(&list) && !(is_time(sought) && texts))
        return gpu_build_isin(builder, sought, items, count);
    if (!is_text(&list)) {
        list = gpu_build_list(builder, items, count);
        list.texts = texts;
        list.kind = are_times ? GPU_KIND_TIME : GPU_KIND_NUMBER;
    }
    if (!sought || builder->status)
        return list;
    if (!is_time(sought))
        return gpu_build_of_categories(builder, GPU_ISIN,
                                       (const struct gpu_value *[]){sought, &list});
    list = gpu_value_as_time(builder, &list);
    return builder->status ? list : gpu_build_isin(builder, sought, &list, 1);
}
