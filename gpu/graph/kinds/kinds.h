/* What the files that build strings, categories and times share. A category is its codes, and a
 * time its seconds, so neither the planner nor a back end knows of them. */
#pragma once

#include "gpu/graph/builder.h"

static inline bool gpu_value_is_category(const struct gpu_value *value)
{
    return value->kind == GPU_KIND_CATEGORY;
}

/* Whether it cannot stand for a number. */
static inline bool gpu_value_is_text(const struct gpu_value *value)
{
    return gpu_value_is_category(value) || (value->texts && !value->texts->are_numbers);
}

/* Zeroed, from the job's arena. NULL after a failure. */
void *gpu_builder_take(struct gpu_builder *builder, size_t count, size_t item_bytes);

/* labels.c. After a failure, labels and codes are NULL. */

/* The labels that `items` have between them, which the graph holds. `*codes` gets each item's. */
struct gpu_labels *gpu_make_labels(struct gpu_builder *builder, const struct gpu_label *items,
                                   size_t count, int32_t **codes);
/* Gives two categories the same labels. */
void gpu_categories_unify(struct gpu_builder *builder, struct gpu_value pair[2]);
/* An int32 vector of numbers that were worked out on the host, and last as long as the job. */
uint16_t gpu_add_list(struct gpu_builder *builder, const int32_t *numbers, size_t count);
/* For each code, what `table` has there, or -1 for a missing one. The table has `count` numbers,
 * and room for one more. */
uint16_t gpu_add_recoding(struct gpu_builder *builder, const struct gpu_value *codes,
                          int32_t *table, size_t count);
/* `node` has integers from -1 up to the number of labels. */
struct gpu_value gpu_value_of_codes(struct gpu_builder *builder, uint16_t node,
                                    struct gpu_labels *labels);

/* categories.c */

/* Of a category or of strings. It refuses anything else. */
struct gpu_value gpu_value_as_category(struct gpu_builder *builder, const struct gpu_value *value);
/* Floats in the labels' order with NaN for a missing one, which still know their labels; and back.
 */
struct gpu_value gpu_category_to_ranks(struct gpu_builder *builder, const struct gpu_value *value);
struct gpu_value gpu_category_from_ranks(struct gpu_builder *builder, uint16_t ranks,
                                         struct gpu_labels *labels);
/* A comparison, isnan, isin, where, category or labels. */
struct gpu_value gpu_build_of_categories(struct gpu_builder *builder, enum gpu_operation operation,
                                         const struct gpu_value *const arguments[]);

/* times.c */

/* Whether every string is a time in ISO 8601. */
bool gpu_texts_are_times(const struct gpu_texts *texts);
/* Strings are read as ISO 8601, and numbers are taken for seconds. */
struct gpu_value gpu_value_as_time(struct gpu_builder *builder, const struct gpu_value *value);
/* From year to weekday. */
struct gpu_value gpu_build_part_of_time(struct gpu_builder *builder, enum gpu_operation operation,
                                        const struct gpu_value *value);
