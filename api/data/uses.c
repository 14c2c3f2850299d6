#include "api/data/uses.h"

#include "api/data/data.h"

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

bool api_uses_pin(struct api_uses *uses, struct api_data *data)
{
    if (uses->saved_count == 0 || uses->pinned_in)
        return true;
    uses->pinned_in = data;
    data->pinning_jobs++;
    for (struct api_use *use = uses->items; use < uses->items + uses->count; use++) {
        const struct gpu_saved *saved = use->vector->entry.saved;
        use->loaded = saved ? gpu_cache_take(&use->vector->heap->cache, saved->slot) : NULL;
        if (saved && !use->loaded) {
            api_uses_unpin(uses);
            return false;
        }
    }
    return true;
}

void api_uses_unpin(struct api_uses *uses)
{
    for (size_t index = 0; index < uses->count; index++) {
        gpu_vector_release(uses->items[index].loaded);
        uses->items[index].loaded = NULL;
    }
    if (uses->pinned_in)
        uses->pinned_in->pinning_jobs--;
    uses->pinned_in = NULL;
}

void api_uses_end(struct api_uses *uses)
{
    if (!uses->items)
        return;
    api_uses_unpin(uses);
    for (size_t index = 0; index < uses->count; index++) {
        gpu_entry_end_use(&uses->items[index].vector->entry);
        gpu_vector_release(uses->items[index].vector);
    }
    free(uses->items);
    *uses = (struct api_uses){0};
}
