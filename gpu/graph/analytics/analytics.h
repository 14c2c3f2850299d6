/* What the files that build analytics share. Each function is made of filters, tallies, routines
 * and element-wise steps, so neither the planner nor a back end knows it by name. */
#pragma once

#include "gpu/graph/builder.h"

enum { GPU_MAX_CELLS = 1 << 24 };

/* The rows that a reduction reads, and the cell that each goes to. */
struct gpu_rows {
    uint16_t length;
    uint16_t filter; /* 0 if it reads them all */
    uint16_t cell;   /* 0 if the result is one scalar */
    uint16_t cell_count;
    size_t most_cells; /* that there can be, as far as is known now */
};

/* rows.c: filters, and the few reductions that the others are made of. Those give a vector with an
 * element for each cell, or else a scalar. */

struct gpu_rows gpu_rows_of(struct gpu_builder *builder, uint16_t vector);
/* A vector must have the rows' length, and a scalar stands for every row. */
uint16_t gpu_rows_fit(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t node);
/* The bool node of a `where`, which may be NULL. It may be a scalar. */
uint16_t gpu_rows_condition(struct gpu_builder *builder, const struct gpu_rows *rows,
                            const struct gpu_value *where);
struct gpu_rows gpu_rows_where(struct gpu_builder *builder, struct gpu_rows rows,
                               uint16_t condition);
struct gpu_rows gpu_rows_without_nan(struct gpu_builder *builder, struct gpu_rows rows,
                                     uint16_t vector);
/* `run_length` is an int64 from 1. */
struct gpu_rows gpu_rows_in_runs(struct gpu_builder *builder, struct gpu_rows rows,
                                 uint16_t run_length);

/* `filler` is a scalar of the vector's class, which stands in the rows that are left out. */
uint16_t gpu_rows_mask(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t vector,
                       uint16_t filler);
uint16_t gpu_rows_count(struct gpu_builder *builder, const struct gpu_rows *rows);
/* In 64 bits. */
uint16_t gpu_rows_sum(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t vector);
/* In the vector's class. For no rows, a cell of floats has NaN and one of integers the far end of
 * the class, and a scalar has no meaning. */
uint16_t gpu_rows_extreme(struct gpu_builder *builder, const struct gpu_rows *rows, uint16_t vector,
                          bool is_largest);
/* For each row, what its cell has in `reduced`. */
uint16_t gpu_rows_spread(struct gpu_builder *builder, const struct gpu_rows *rows,
                         uint16_t reduced);

/* steps.c: nodes for the steps and routines that only analytics use. */

/* Its length is that of the first argument. */
uint16_t gpu_add_step(struct gpu_builder *builder, enum gpu_operation operation,
                      enum gpu_dtype dtype, const uint16_t *arguments, size_t count);
/* The first `length` elements of a vector, or a scalar so many times. Nothing is stored for it. */
uint16_t gpu_add_head(struct gpu_builder *builder, uint16_t node, uint16_t length);
/* A short vector that is stored, so that later stages do not work it out again. */
uint16_t gpu_add_stored(struct gpu_builder *builder, uint16_t vector);
/* The same values, which lie in memory as `dtype` if they are stored. */
uint16_t gpu_add_stored_as(struct gpu_builder *builder, uint16_t vector, enum gpu_dtype dtype);
uint16_t gpu_add_indexes(struct gpu_builder *builder, uint16_t length);
/* The end of a class, which for floats is an infinity. */
uint16_t gpu_add_far_end(struct gpu_builder *builder, enum gpu_dtype dtype, bool is_high);
/* The counts are int64 here and in the next. */
uint16_t gpu_add_pair(struct gpu_builder *builder, uint16_t row, uint16_t column,
                      uint16_t row_count, uint16_t column_count);
/* The ends and the width are float64. */
uint16_t gpu_add_bin(struct gpu_builder *builder, uint16_t vector, uint16_t low, uint16_t high,
                     uint16_t width, uint16_t count);
uint16_t gpu_add_order(struct gpu_builder *builder, uint16_t vector);
/* `bits` are integers of any class, and `dtype` is the class that they came from. */
uint16_t gpu_add_unorder(struct gpu_builder *builder, uint16_t bits, enum gpu_dtype dtype,
                         bool is_descending);
/* LOOKUP or SEARCH. */
uint16_t gpu_add_finding(struct gpu_builder *builder, enum gpu_operation operation, uint16_t sought,
                         uint16_t table);
uint16_t gpu_add_tally(struct gpu_builder *builder, enum gpu_operation operation,
                       const struct gpu_rows *rows, uint16_t vector);
/* SORT or ARGSORT. */
uint16_t gpu_add_sort(struct gpu_builder *builder, enum gpu_operation operation, uint16_t vector,
                      bool is_descending);
/* Of integers, as int64. */
uint16_t gpu_add_cumsum(struct gpu_builder *builder, uint16_t vector);

/* Whether one sort is a better way than several passes with small tables between them. */
bool gpu_prefers_sorting(const struct gpu_builder *builder, uint16_t length);

/* arguments.c. `name` is that of a parameter. A message must outlive the job. */

/* NULL if the call leaves it out. */
const struct gpu_value *gpu_call_argument(const struct gpu_call *call, const char *name);
/* A float64. */
uint16_t gpu_read_number(struct gpu_builder *builder, const struct gpu_value *value,
                         const char *message_for_vector);
/* An int64 from `lowest`. In the message, $0 is the number. */
uint16_t gpu_read_count(struct gpu_builder *builder, const struct gpu_value *value, int lowest,
                        const char *message);
uint16_t gpu_read_ddof(struct gpu_builder *builder, const struct gpu_call *call);
/* False if it is left out. */
bool gpu_read_flag(struct gpu_builder *builder, const struct gpu_value *value);

/* keys.c */

/* Guards the number of a table's cells, which is given as two int64 factors. Returns the product.
 */
uint16_t gpu_limit_cells(struct gpu_builder *builder, uint16_t rows, uint16_t columns);
/* Gives `rows` the cells of the call's `by`, and adds its keys to `grouping`. */
void gpu_rows_group(struct gpu_builder *builder, struct gpu_rows *rows, const struct gpu_call *call,
                    struct gpu_grouping *grouping);

/* distinct.c */

struct gpu_distinct {
    uint16_t values; /* ascending */
    uint16_t cell;   /* of each row among them, or none for NaN */
};
struct gpu_distinct gpu_find_distinct(struct gpu_builder *builder, uint16_t vector, bool keeps_nan);

/* quantiles.c */

/* A float64 for each fraction and cell, in C order. `fractions` is a float64 scalar or vector, and
 * 0 for a median. */
uint16_t gpu_rows_quantiles(struct gpu_builder *builder, const struct gpu_rows *rows,
                            uint16_t vector, uint16_t fractions, bool skips_nan);

/* reductions.c */

struct gpu_value gpu_build_reduction_of_rows(struct gpu_builder *builder,
                                             const struct gpu_call *call);

/* top.c */

/* The indexes that argtopk gives. */
uint16_t gpu_find_top(struct gpu_builder *builder, uint16_t vector, uint16_t condition,
                      uint16_t count, bool is_largest);
