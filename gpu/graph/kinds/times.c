/* Times from strings, and the calendar. It is worked out in float64, where a missing time stays
 * NaN, and where every whole number on the way is exact. */
#include <math.h>

#include "gpu/expr/iso8601.h"
#include "gpu/graph/kinds/kinds.h"

enum {
    SHOWN_BYTES = 40,
    DAYS_PER_ERA = 146097,     /* 400 years, after which the calendar repeats */
    DAYS_BEFORE_1970 = 719468, /* from 1 March of the year 0 */
};

static bool read_time(struct gpu_label text, double *seconds)
{
    *seconds = NAN;
    return !text.text || gpu_iso8601_read(text, seconds);
}

bool gpu_texts_are_times(const struct gpu_texts *texts)
{
    double seconds = 0;
    for (size_t index = 0; index < texts->count; index++) {
        if (!read_time(texts->items[index], &seconds))
            return false;
    }
    return true;
}

static struct gpu_value read_string(struct gpu_builder *builder, struct gpu_label text)
{
    double seconds = 0;
    if (!read_time(text, &seconds) && !builder->status)
        builder->status =
            gpu_fail_at(builder->error, GPU_BAD_EXPRESSION,
                        gpu_term_position(builder->graph->script, builder->term),
                        "\"%.*s\" is not a time in ISO 8601. Write one as in \"2013-06-01\" or "
                        "\"2013-06-01T14:30:00+02:00\".",
                        (int)size_min(text.bytes, SHOWN_BYTES), text.text);
    return gpu_value_of_literal((struct gpu_literal){GPU_REAL, .real = seconds});
}

static struct gpu_value read_strings(struct gpu_builder *builder, const struct gpu_texts *texts)
{
    if (!texts->is_list)
        return read_string(builder, texts->items[0]);
    if (texts->count > GPU_MAX_TERMS)
        GPU_REFUSE(builder, "A list has at most 1000 times.");
    struct gpu_value *items = gpu_builder_take(builder, texts->count + 1, sizeof *items);
    for (size_t index = 0; items && index < texts->count; index++)
        items[index] = read_string(builder, texts->items[index]);
    return builder->status ? (struct gpu_value){0} : gpu_build_list(builder, items, texts->count);
}

struct gpu_value gpu_value_as_time(struct gpu_builder *builder, const struct gpu_value *value)
{
    if (gpu_value_is_category(value))
        GPU_REFUSE(builder, "$f takes a time, and this is a category. If its labels are dates, the "
                            "table's warnings say how to upload it with them as times.");
    bool is_written =
        value->texts && (gpu_value_is_text(value) || gpu_texts_are_times(value->texts));
    struct gpu_value time = is_written ? read_strings(builder, value->texts)
                                       : gpu_value_cast(builder, value, GPU_FLOAT64, true);
    time.kind = GPU_KIND_TIME;
    return time;
}

static uint16_t with_number(struct gpu_builder *builder, uint16_t a, enum gpu_operation operation,
                            double number)
{
    return gpu_add_binary(builder, operation, a, gpu_add_real(builder, GPU_FLOAT64, number));
}

static uint16_t quotient(struct gpu_builder *builder, uint16_t a, double divisor)
{
    return gpu_add_unary(builder, GPU_FLOOR, with_number(builder, a, GPU_DIVIDE, divisor));
}

/* a + factor * b */
static uint16_t plus(struct gpu_builder *builder, uint16_t a, double factor, uint16_t b)
{
    if (fabs(factor) == 1)
        return gpu_add_binary(builder, factor > 0 ? GPU_ADD : GPU_SUBTRACT, a, b);
    return gpu_add_binary(builder, GPU_ADD, a, with_number(builder, b, GPU_MULTIPLY, factor));
}

static uint16_t modulo(struct gpu_builder *builder, uint16_t a, double divisor)
{
    return plus(builder, a, -divisor, quotient(builder, a, divisor));
}

/* Years start in March here, so that a leap day comes last. */
static uint16_t find_in_date(struct gpu_builder *builder, enum gpu_operation part, uint16_t days)
{
    uint16_t since_zero = with_number(builder, days, GPU_ADD, DAYS_BEFORE_1970);
    uint16_t quarter_days =
        with_number(builder, with_number(builder, since_zero, GPU_MULTIPLY, 4), GPU_ADD, 3);
    uint16_t century = quotient(builder, quarter_days, DAYS_PER_ERA);
    uint16_t day_of_century = quotient(builder, modulo(builder, quarter_days, DAYS_PER_ERA), 4);
    quarter_days =
        with_number(builder, with_number(builder, day_of_century, GPU_MULTIPLY, 4), GPU_ADD, 3);
    uint16_t year_of_century = quotient(builder, quarter_days, 4 * 365 + 1);
    uint16_t day_of_year = quotient(builder, modulo(builder, quarter_days, 4 * 365 + 1), 4);
    /* From March, every five months have 153 days. */
    uint16_t fifth_days =
        with_number(builder, with_number(builder, day_of_year, GPU_MULTIPLY, 5), GPU_ADD, 2);
    uint16_t months = quotient(builder, fifth_days, 153);
    uint16_t is_next_year = quotient(builder, months, 10);
    if (part == GPU_DAY)
        return with_number(builder, quotient(builder, modulo(builder, fifth_days, 153), 5), GPU_ADD,
                           1);
    if (part == GPU_MONTH)
        return plus(builder, with_number(builder, months, GPU_ADD, 3), -12, is_next_year);
    return plus(builder, plus(builder, year_of_century, 100, century), 1, is_next_year);
}

struct gpu_value gpu_build_part_of_time(struct gpu_builder *builder, enum gpu_operation operation,
                                        const struct gpu_value *value)
{
    struct gpu_value time = gpu_value_as_time(builder, value);
    uint16_t seconds = gpu_add_unary(builder, GPU_FLOOR, gpu_value_own_node(builder, &time));
    uint16_t days = quotient(builder, seconds, 24 * 3600);
    uint16_t part = 0;
    if (operation == GPU_MINUTE)
        part = modulo(builder, quotient(builder, seconds, 60), 60);
    else if (operation == GPU_HOUR)
        part = modulo(builder, quotient(builder, seconds, 3600), 24);
    else if (operation == GPU_WEEKDAY) /* 1970 began on a Thursday. */
        part = modulo(builder, with_number(builder, days, GPU_ADD, 3), 7);
    else
        part = find_in_date(builder, operation, days);
    struct gpu_value result = gpu_value_of_node(builder, part, GPU_FLOAT64);
    result.is_whole = true;
    return result;
}
