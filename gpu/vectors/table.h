/* Named columns of one length on one device. One thread builds a table, and it never changes once
 * it is shared. Tables may share vectors. */
#pragma once

#include "gpu/vectors/heap.h"

struct gpu_column {
    char *name;                /* any UTF-8 */
    struct gpu_vector *vector; /* it holds a reference */

    bool has_summary;
    size_t missing;
    /* The least and the greatest element that is not missing, if there is one. */
    enum gpu_dtype extremes_dtype;
    uint64_t extremes[2];
};

struct gpu_table {
    struct gpu_entry entry;
    struct gpu_heap *heap;
    size_t rows;
    char **warnings;
    size_t warning_count;
    struct gpu_column **by_name;
    size_t column_count;
    struct gpu_column columns[];
};

extern const struct gpu_entry_type GPU_TABLE_TYPE;

/* NULL gives NULL. */
static inline struct gpu_table *gpu_table_of(struct gpu_entry *entry)
{
    return (struct gpu_table *)entry;
}

/* The caller holds the one reference, and fills the columns, which are zeroed. The table frees
 * whatever they hold. NULL when out of memory. */
struct gpu_table *gpu_table_create(struct gpu_heap *heap, size_t rows, size_t column_count);

/* Once every column has its name. False if two have the same. */
MUST_CHECK bool gpu_table_index_names(struct gpu_table *table);

/* It copies the text. False when out of memory. */
MUST_CHECK bool gpu_table_add_warning(struct gpu_table *table, const char *text);

/* Accepts NULL. */
void gpu_table_release(struct gpu_table *table);

/* NULL if there is none. */
const struct gpu_column *gpu_table_find_column(const struct gpu_table *table, const char *name);

/* Of its columns and their labels, shared or not. */
size_t gpu_table_bytes(const struct gpu_table *table);
