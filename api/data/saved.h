/* What ties a saved vector or table to its folder. Any thread; none of these touches the disk. */
#pragma once

#include "api/data/folder.h"

/* A column's elements. Saved vectors whose files are hard links to each other share one, so it is
 * once on the device and counts once in data-size. Under the data folder's lock. */
struct api_content {
    struct gpu_cache_slot slot;
    struct gpu_heap *heap;
    size_t counted_bytes;
    bool is_loading; /* a reader is about to fill the slot */
    LIST_HEAD(, api_saved) sharers;
};

struct api_saved {
    struct gpu_saved base;
    struct api_folder *folder; /* it holds a reference */

    /* Of a vector. Each is constant once the vector has a name or a table. */
    struct api_content *content;
    size_t column;
    uint32_t crcs[API_COLUMN_FILES];
    LIST_ENTRY(api_saved) link;
};

/* The files of a column that is on disk already. */
struct api_saved_source {
    struct api_folder *folder; /* the caller releases it; NULL if there is none */
    size_t column;
    uint32_t crcs[API_COLUMN_FILES];
};

/* NULL unless the entry is saved. */
static inline struct api_saved *api_saved_of(const struct gpu_entry *entry)
{
    return (struct api_saved *)entry->saved;
}

/* Makes a saved vector that describes `like`. NULL when out of memory. */
struct gpu_vector *api_saved_create_vector(struct api_folder *folder, size_t column,
                                           const struct gpu_vector *like);

/* False when out of memory. */
MUST_CHECK bool api_saved_attach_table(struct api_folder *folder, struct gpu_table *table);

/* Before a saved vector's files are written. */
MUST_CHECK enum api_status api_saved_reserve(struct gpu_vector *vector,
                                             struct api_problem *problem);

struct api_saved_source api_saved_find_source(struct api_data *data,
                                              const struct gpu_vector *loaded);

/* Once its files have been written or linked from `loaded`, which then serves it. */
void api_saved_finish(struct gpu_vector *vector, struct gpu_vector *loaded);

/* For one that was found at start-up. `other` has the same files, or is NULL. */
void api_saved_restore(struct gpu_vector *vector, const struct gpu_vector *other);

void api_saved_set_damaged(struct api_saved *saved, bool is_damaged);
