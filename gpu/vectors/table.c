#include "gpu/vectors/table.h"

#include <stdlib.h>
#include <string.h>

struct gpu_table *gpu_table_create(struct gpu_heap *heap, size_t rows, size_t column_count)
{
    struct gpu_table *table = calloc(
        1, sizeof *table + column_count * (sizeof table->columns[0] + sizeof(struct gpu_column *)));
    if (table)
        *table = (struct gpu_table){{.references = 1},
                                    heap,
                                    rows,
                                    .by_name = (void *)(table->columns + column_count),
                                    .column_count = column_count};
    return table;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(struct gpu_column *const *)left)->name,
                  (*(struct gpu_column *const *)right)->name);
}

bool gpu_table_index_names(struct gpu_table *table)
{
    for (size_t index = 0; index < table->column_count; index++)
        table->by_name[index] = &table->columns[index];
    qsort(table->by_name, table->column_count, sizeof(struct gpu_column *), compare_names);
    for (size_t index = 1; index < table->column_count; index++) {
        if (compare_names(&table->by_name[index - 1], &table->by_name[index]) == 0)
            return false;
    }
    return true;
}

const struct gpu_column *gpu_table_find_column(const struct gpu_table *table, const char *name)
{
    const struct gpu_column *sought = &(struct gpu_column){.name = (char *)name};
    struct gpu_column **found = bsearch(&sought, table->by_name, table->column_count,
                                        sizeof(struct gpu_column *), compare_names);
    return found ? *found : NULL;
}

bool gpu_table_add_warning(struct gpu_table *table, const char *text)
{
    char **warnings = reallocarray(table->warnings, table->warning_count + 1, sizeof *warnings);
    if (!warnings)
        return false;
    table->warnings = warnings;
    warnings[table->warning_count] = strdup(text);
    return warnings[table->warning_count++] != NULL;
}

static void release(struct gpu_entry *entry, bool is_deleted)
{
    struct gpu_table *table = gpu_table_of(entry);
    if (atomic_fetch_sub(&entry->references, 1) > 1)
        return;
    for (struct gpu_column *column = table->columns; column < table->columns + table->column_count;
         column++) {
        (is_deleted ? gpu_vector_delete : gpu_vector_release)(column->vector);
        free(column->name);
    }
    for (size_t index = 0; index < table->warning_count; index++)
        free(table->warnings[index]);
    free(table->warnings);
    if (entry->saved)
        entry->saved->release(entry->saved, is_deleted);
    free(table);
}

const struct gpu_entry_type GPU_TABLE_TYPE = {"table", release};

void gpu_table_release(struct gpu_table *table)
{
    if (table)
        release(&table->entry, false);
}

size_t gpu_table_bytes(const struct gpu_table *table)
{
    size_t bytes = 0;
    for (const struct gpu_column *column = table->columns;
         column < table->columns + table->column_count; column++)
        bytes += gpu_vector_bytes_with_labels(column->vector);
    return bytes;
}
