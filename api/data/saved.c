#include "api/data/saved.h"

#include <string.h>

/* Under the lock. */
static void join(struct api_saved *saved, struct api_content *content)
{
    saved->content = content;
    saved->base.slot = &content->slot;
    LIST_INSERT_HEAD(&content->sharers, saved, link);
}

/* Under the lock. */
static void leave(struct api_saved *saved, bool is_deleted)
{
    struct api_content *content = saved->content;
    LIST_REMOVE(saved, link);
    if (!LIST_EMPTY(&content->sharers))
        return;
    gpu_cache_empty(&content->heap->cache, &content->slot, is_deleted);
    saved->folder->data->used_bytes -= content->counted_bytes;
    free(content);
}

static void release(struct gpu_saved *base, bool is_deleted)
{
    struct api_saved *saved = CONTAINER_OF(base, struct api_saved, base);
    struct api_data *data = saved->folder->data;
    api_saved_set_damaged(saved, false);
    if (saved->content) {
        pthread_mutex_lock(&data->lock);
        leave(saved, is_deleted);
        pthread_mutex_unlock(&data->lock);
    }
    api_folder_release(saved->folder);
    free(saved);
}

static struct api_saved *attach(struct api_folder *folder, struct gpu_entry *entry)
{
    struct api_saved *saved = malloc(sizeof *saved);
    if (saved) {
        *saved = (struct api_saved){{.release = release}, .folder = api_folder_retain(folder)};
        entry->saved = &saved->base;
    }
    return saved;
}

bool api_saved_attach_table(struct api_folder *folder, struct gpu_table *table)
{
    return attach(folder, &table->entry) != NULL;
}

struct gpu_vector *api_saved_create_vector(struct api_folder *folder, size_t column,
                                           const struct gpu_vector *like)
{
    struct gpu_vector *vector = gpu_vector_create_description(like);
    struct api_saved *saved = vector ? attach(folder, &vector->entry) : NULL;
    struct api_content *content = saved ? calloc(1, sizeof *content) : NULL;
    if (!content) {
        gpu_vector_release(vector);
        return NULL;
    }
    content->heap = like->heap;
    saved->column = column;
    join(saved, content);
    return vector;
}

enum api_status api_saved_reserve(struct gpu_vector *vector, struct api_problem *problem)
{
    struct api_saved *saved = api_saved_of(&vector->entry);
    size_t bytes = api_layout_column_bytes(vector);
    enum api_status status = api_data_reserve(saved->folder->data, bytes, problem);
    if (!status)
        saved->content->counted_bytes = bytes;
    return status;
}

static struct api_content *content_of(struct gpu_cache_slot *slot)
{
    return slot ? CONTAINER_OF(slot, struct api_content, slot) : NULL;
}

struct api_saved_source api_saved_find_source(struct api_data *data,
                                              const struct gpu_vector *loaded)
{
    struct api_saved_source source = {0};
    pthread_mutex_lock(&data->lock);
    const struct api_saved *saved =
        loaded->slot ? LIST_FIRST(&content_of(loaded->slot)->sharers) : NULL;
    if (saved && !saved->base.is_damaged) {
        source =
            (struct api_saved_source){api_folder_retain(saved->folder), .column = saved->column};
        memcpy(source.crcs, saved->crcs, sizeof source.crcs);
    }
    pthread_mutex_unlock(&data->lock);
    return source;
}

/* Under the lock, for files that are on disk but not counted. `content` is theirs, or NULL. */
static void share_or_count(struct gpu_vector *vector, struct api_content *content)
{
    struct api_saved *saved = api_saved_of(&vector->entry);
    if (content) {
        leave(saved, false);
        join(saved, content);
    } else {
        saved->content->counted_bytes = api_layout_column_bytes(vector);
        saved->folder->data->used_bytes += saved->content->counted_bytes;
    }
}

/* A copy of what another slot holds stays empty, and loads at its first use. */
void api_saved_finish(struct gpu_vector *vector, struct gpu_vector *loaded)
{
    struct api_saved *saved = api_saved_of(&vector->entry);
    struct api_data *data = saved->folder->data;
    pthread_mutex_lock(&data->lock);
    if (!saved->content->counted_bytes)
        share_or_count(vector, content_of(loaded->slot));
    if (!loaded->slot)
        gpu_cache_fill(&loaded->heap->cache, saved->base.slot, loaded);
    pthread_mutex_unlock(&data->lock);
}

void api_saved_restore(struct gpu_vector *vector, const struct gpu_vector *other)
{
    struct api_data *data = api_saved_of(&vector->entry)->folder->data;
    pthread_mutex_lock(&data->lock);
    share_or_count(vector, other ? api_saved_of(&other->entry)->content : NULL);
    pthread_mutex_unlock(&data->lock);
}

void api_saved_set_damaged(struct api_saved *saved, bool is_damaged)
{
    if (atomic_exchange(&saved->base.is_damaged, is_damaged) != is_damaged)
        saved->folder->data->damaged_count += is_damaged ? 1 : SIZE_MAX;
}
