#include "api/data/uses.h"

enum api_status api_uses_add(struct api_uses *uses, struct gpu_vector *vector, bool is_column,
                             struct api_problem *problem)
{
    /* A column may also be a vector with a name, whose time a job on the table does not renew. */
    if (!vector->entry.saved && (is_column || !vector->entry.ttl_ns))
        return API_OK;
    struct api_use *items = reallocarray(uses->items, uses->count + 1, sizeof *items);
    if (!items)
        return api_fail_allocation(problem);
    uses->items = items;
    items[uses->count++] = (struct api_use){gpu_vector_retain(vector), .is_column = is_column};
    uses->saved_count += vector->entry.saved != NULL;
    gpu_entry_begin_use(&vector->entry);
    return API_OK;
}

void api_uses_pin(struct api_uses *uses)
{
    for (size_t index = 0; index < uses->count; index++) {
        struct api_use *use = &uses->items[index];
        const struct gpu_saved *saved = use->vector->entry.saved;
        use->loaded = saved ? gpu_cache_take(&use->vector->heap->cache, saved->slot) : NULL;
        if (saved && !use->loaded) {
            api_uses_unpin(uses);
            return;
        }
    }
    uses->is_pinned = true;
}

void api_uses_unpin(struct api_uses *uses)
{
    for (size_t index = 0; index < uses->count; index++) {
        gpu_vector_release(uses->items[index].loaded);
        uses->items[index].loaded = NULL;
    }
    uses->is_pinned = false;
}

void api_uses_end(struct api_uses *uses)
{
    api_uses_unpin(uses);
    for (size_t index = 0; index < uses->count; index++) {
        gpu_entry_end_use(&uses->items[index].vector->entry);
        gpu_vector_release(uses->items[index].vector);
    }
    free(uses->items);
    *uses = (struct api_uses){0};
}
