#include "api/data/load.h"

#include "api/data/read.h"

/* Between looks at whether another job has finished a load, or let go of its room. */
static const struct timespec PAUSE = {.tv_nsec = NS_PER_MS};

static struct api_content *content_of(const struct api_use *use)
{
    return use->vector->entry.saved ? api_saved_of(&use->vector->entry)->content : NULL;
}

static enum api_status fail_room(const struct gpu_heap *heap, size_t bytes,
                                 struct api_problem *problem)
{
    return api_fail(problem, API_OUT_OF_VECTOR_MEMORY, NULL,
                    "The job must load %zu bytes from disk, and vector-memory allows %zu, of which "
                    "temporary data and running jobs leave too few. Use fewer columns at once, or "
                    "start gpuserve with a larger --vector-memory.",
                    bytes, heap->limit_bytes);
}

static size_t count_bytes(const struct gpu_vector *vector)
{
    return gpu_vector_bytes(vector) + gpu_labels_bytes(vector->labels);
}

/* Under the lock. Pins those that are loaded, and claims the others, whose bytes it returns. */
static size_t pin_or_claim(struct api_uses *uses)
{
    size_t bytes = 0;
    for (struct api_use *use = uses->items; use < uses->items + uses->count; use++) {
        struct api_content *content = content_of(use);
        use->loaded = content ? gpu_cache_take(&content->heap->cache, &content->slot) : NULL;
        use->must_read = content && !use->loaded && !content->is_loading;
        if (use->must_read) {
            content->is_loading = true;
            bytes += count_bytes(use->vector);
        }
    }
    return bytes;
}

/* Under the lock. */
static void end_claim(struct api_use *use)
{
    if (use->must_read)
        content_of(use)->is_loading = false;
    use->must_read = false;
}

static void give_up(struct api_data *data, struct api_uses *uses)
{
    pthread_mutex_lock(&data->lock);
    for (size_t index = 0; index < uses->count; index++)
        end_claim(&uses->items[index]);
    api_uses_unpin(uses);
    pthread_mutex_unlock(&data->lock);
}

/* Reserves room for all that the job must read, or for none. API_PENDING if another job is loading
 * one of them. */
static enum api_status admit(struct api_data *data, struct api_uses *uses, size_t *bytes,
                             struct api_problem *problem)
{
    struct gpu_heap *heap = uses->items[0].vector->heap;
    enum api_status status = API_OK;
    pthread_mutex_lock(&data->lock);
    for (size_t index = 0; index < uses->count; index++) {
        const struct api_content *content = content_of(&uses->items[index]);
        status = content && content->is_loading ? API_PENDING : status;
    }
    *bytes = status ? 0 : pin_or_claim(uses);
    if (!status && !gpu_heap_make_room(heap, *bytes))
        status = fail_room(heap, *bytes, problem);
    for (struct api_use *use = uses->items; use < uses->items + uses->count && !status; use++) {
        struct gpu_error error;
        if (use->must_read)
            status = api_check_gpu(gpu_vector_create_like(use->vector, &use->loaded, &error),
                                   &error, problem);
    }
    if (!status) {
        uses->pinned_in = data;
        data->pinning_jobs++;
    }
    pthread_mutex_unlock(&data->lock);
    if (status)
        give_up(data, uses);
    return status;
}

/* Room that running jobs hold comes back, so it is worth a wait. */
static enum api_status wait_for_admission(struct api_exchange *exchange, struct api_uses *uses,
                                          int64_t patience_ends_ns)
{
    struct api_data *data = exchange->service->data;
    for (;; nanosleep(&PAUSE, NULL)) {
        struct api_problem problem = {0};
        size_t bytes = 0;
        bool had_company = data->pinning_jobs > 0;
        enum api_status status = base_demand_read(&exchange->demand) == BASE_CANCELLED
                                     ? api_fail(&problem, API_JOB_TIMEOUT, NULL, GPU_TIMEOUT_ADVICE)
                                     : admit(data, uses, &bytes, &problem);
        bool may_get_room = (had_company || data->pinning_jobs > 0) &&
                            bytes <= uses->items[0].vector->heap->limit_bytes &&
                            clock_now_ns() < patience_ends_ns;
        if (status != API_PENDING && (status != API_OUT_OF_VECTOR_MEMORY || !may_get_room)) {
            if (status)
                exchange->problem = problem;
            return status;
        }
    }
}

static enum api_status read_claimed(struct api_exchange *exchange, struct api_uses *uses,
                                    const struct gpu_table *table, struct api_problem *problem)
{
    struct api_data *data = exchange->service->data;
    for (struct api_use *use = uses->items; use < uses->items + uses->count; use++) {
        if (!use->must_read)
            continue;
        enum api_status status =
            base_demand_read(&exchange->demand) == BASE_CANCELLED
                ? api_fail(problem, API_JOB_TIMEOUT, NULL, GPU_TIMEOUT_ADVICE)
                : api_data_read_vector(use->vector,
                                       use->is_column ? &table->entry : &use->vector->entry,
                                       use->loaded, problem);
        if (status) {
            give_up(data, uses);
            return status;
        }
        pthread_mutex_lock(&data->lock);
        gpu_cache_fill(&use->loaded->heap->cache, &content_of(use)->slot, use->loaded);
        end_claim(use);
        pthread_mutex_unlock(&data->lock);
    }
    return API_OK;
}

/* The columns stay pinned until the last is loaded, so that none makes room for another. A failure
 * is for the job that needs that column to meet. */
static void load_rest(struct api_exchange *exchange, const struct gpu_table *table, int64_t end_ns)
{
    struct gpu_vector **pinned = calloc(table->column_count, sizeof(struct gpu_vector *));
    if (!pinned)
        return;
    struct gpu_cache *cache = &table->heap->cache;
    for (size_t index = 0; index < table->column_count; index++)
        pinned[index] = gpu_cache_take(cache, table->columns[index].vector->entry.saved->slot);
    for (size_t index = 0; index < table->column_count && clock_now_ns() < end_ns; index++) {
        struct api_use use = {table->columns[index].vector, .is_column = true};
        struct api_uses one = {&use, .count = 1, .saved_count = 1};
        struct api_problem ignored;
        size_t bytes = 0;
        if (pinned[index] || use.vector->entry.saved->is_damaged ||
            admit(exchange->service->data, &one, &bytes, &ignored) ||
            read_claimed(exchange, &one, table, &ignored))
            continue;
        pinned[index] = gpu_vector_retain(use.loaded);
        api_uses_unpin(&one);
    }
    for (size_t index = 0; index < table->column_count; index++)
        gpu_vector_release(pinned[index]);
    free(pinned);
}

enum api_status api_data_load(struct api_exchange *exchange, struct api_uses *uses,
                              const struct gpu_table *table)
{
    int64_t timeout_ns = exchange->service->engine->options.timeout_ns;
    int64_t began_ns = clock_now_ns();
    enum api_status status = wait_for_admission(exchange, uses, began_ns + timeout_ns / 2);
    if (!status)
        status = read_claimed(exchange, uses, table, &exchange->problem);
    if (status || !table || !table->entry.saved ||
        gpu_table_bytes(table) > table->heap->limit_bytes)
        return status;
    load_rest(exchange, table, began_ns + timeout_ns / 4);
    /* So that the job's own columns count as used later than the rest. */
    for (const struct api_use *use = uses->items; use < uses->items + uses->count; use++) {
        if (use->loaded)
            gpu_vector_release(gpu_cache_take(&table->heap->cache, &content_of(use)->slot));
    }
    return API_OK;
}
