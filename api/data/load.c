#include "api/data/load.h"

#include "api/data/read.h"

/* NULL for a vector that is only temporary. */
static struct api_content *find_content(const struct api_use *use)
{
    return use->vector->entry.saved ? api_saved_of(&use->vector->entry)->content : NULL;
}

static enum api_status fail_room(const struct gpu_heap *heap, size_t bytes,
                                 struct api_problem *problem)
{
    api_fail(problem, API_OUT_OF_VECTOR_MEMORY, NULL,
             "The job must load %zu bytes from disk, and vector-memory allows %zu, of which "
             "temporary data and running jobs leave too few. Use fewer columns at once, as with "
             "?columns=, or start gpuserve with a larger --vector-memory.",
             bytes, heap->limit_bytes);
    problem->may_fit_later = bytes <= heap->limit_bytes;
    return problem->status;
}

/* Under the lock. */
static bool is_any_loading(const struct api_uses *uses)
{
    for (size_t index = 0; index < uses->count; index++) {
        const struct api_content *content = find_content(&uses->items[index]);
        if (content && content->is_loading)
            return true;
    }
    return false;
}

/* Under the lock. Pins those that are loaded, and claims the others, whose bytes it returns. */
static size_t pin_or_claim(struct api_uses *uses)
{
    size_t bytes = 0;
    for (struct api_use *use = uses->items; use < uses->items + uses->count; use++) {
        struct api_content *content = find_content(use);
        use->loaded = content ? gpu_cache_take(&content->heap->cache, &content->slot) : NULL;
        use->must_read = content && !use->loaded && !content->is_loading;
        if (use->must_read) {
            content->is_loading = true;
            bytes += gpu_vector_bytes_with_labels(use->vector);
        }
    }
    return bytes;
}

/* Under the lock. */
static void end_claim(struct api_data *data, struct api_use *use)
{
    if (!use->must_read)
        return;
    find_content(use)->is_loading = use->must_read = false;
    pthread_cond_broadcast(&data->load_ended);
}

/* Under the lock. */
static void give_up(struct api_data *data, struct api_uses *uses)
{
    for (size_t index = 0; index < uses->count; index++)
        end_claim(data, &uses->items[index]);
    api_uses_unpin(uses);
}

/* Reserves room for all that the job must read, or for none. */
static enum api_status admit(struct api_data *data, struct api_uses *uses,
                             struct api_problem *problem)
{
    struct gpu_heap *heap = uses->items[0].vector->heap;
    pthread_mutex_lock(&data->lock);
    while (is_any_loading(uses))
        pthread_cond_wait(&data->load_ended, &data->lock);
    size_t bytes = pin_or_claim(uses);
    enum api_status status =
        gpu_heap_make_room(heap, bytes) ? API_OK : fail_room(heap, bytes, problem);
    for (struct api_use *use = uses->items; use < uses->items + uses->count && !status; use++) {
        struct gpu_error error;
        if (use->must_read)
            status = api_check_gpu(gpu_vector_create_like(use->vector, &use->loaded, &error),
                                   &error, problem);
    }
    if (status)
        give_up(data, uses);
    pthread_mutex_unlock(&data->lock);
    return status;
}

/* Under the lock. Its sharers have the same files, so those are sound too. */
static void keep_loaded(struct api_data *data, struct api_use *use)
{
    struct api_content *content = find_content(use);
    gpu_cache_fill(&content->heap->cache, &content->slot, use->loaded);
    for (struct api_saved *saved = LIST_FIRST(&content->sharers); saved;
         saved = LIST_NEXT(saved, link))
        api_saved_set_damaged(saved, false);
    data->loads++;
    end_claim(data, use);
}

static enum api_status load(struct api_exchange *exchange, struct api_uses *uses,
                            const struct gpu_table *table, struct api_problem *problem)
{
    struct api_data *data = exchange->service->data;
    enum api_status status = admit(data, uses, problem);
    for (struct api_use *use = uses->items; use < uses->items + uses->count && !status; use++) {
        if (!use->must_read)
            continue;
        const struct gpu_entry *owner = use->is_column ? &table->entry : &use->vector->entry;
        status = api_check_wanted(&exchange->demand, problem);
        if (!status)
            status = api_data_read_vector(use->vector, owner, use->loaded, problem);
        pthread_mutex_lock(&data->lock);
        if (status)
            give_up(data, uses);
        else
            keep_loaded(data, use);
        pthread_mutex_unlock(&data->lock);
    }
    uses->is_pinned = !status;
    return status;
}

/* Only into room that is free, or tables that take turns would each be read whole every time. A
 * failure is for the job that needs that column to meet. */
static void load_rest(struct api_exchange *exchange, const struct gpu_table *table, int64_t end_ns)
{
    size_t bytes = 0;
    for (size_t index = 0; index < table->column_count; index++) {
        struct gpu_vector *vector = table->columns[index].vector;
        bytes += gpu_vector_loaded(vector) ? 0 : gpu_vector_bytes_with_labels(vector);
    }
    if (bytes > table->heap->limit_bytes - table->heap->reserved_bytes)
        return;
    for (size_t index = 0; index < table->column_count && clock_now_ns() < end_ns; index++) {
        struct api_use use = {table->columns[index].vector, .is_column = true};
        struct api_uses one = {&use, .count = 1, .saved_count = 1};
        struct api_problem ignored;
        if (!gpu_vector_loaded(use.vector) && !use.vector->entry.saved->is_damaged &&
            !load(exchange, &one, table, &ignored))
            api_uses_unpin(&one);
    }
}

enum api_status api_data_load(struct api_exchange *exchange, struct api_uses *uses,
                              const struct gpu_table *table)
{
    int64_t end_ns = clock_now_ns() + exchange->service->engine->options.timeout_ns / 4;
    enum api_status status = load(exchange, uses, table, &exchange->problem);
    if (status || !table || !table->entry.saved)
        return status;
    load_rest(exchange, table, end_ns);
    /* So that the job's own columns count as used later than the rest. */
    for (const struct api_use *use = uses->items; use < uses->items + uses->count; use++) {
        if (use->loaded)
            gpu_vector_release(gpu_cache_take(&table->heap->cache, &find_content(use)->slot));
    }
    return API_OK;
}
