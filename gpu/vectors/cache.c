#include "gpu/vectors/cache.h"

#include "gpu/vectors/heap.h"

void gpu_cache_init(struct gpu_cache *cache)
{
    pthread_mutex_init(&cache->lock, NULL);
    TAILQ_INIT(&cache->filled);
}

void gpu_cache_fill(struct gpu_cache *cache, struct gpu_cache_slot *slot, struct gpu_vector *vector)
{
    pthread_mutex_lock(&cache->lock);
    vector->slot = slot;
    slot->vector = gpu_vector_retain(vector);
    cache->filled_count++;
    TAILQ_INSERT_TAIL(&cache->filled, slot, link);
    pthread_mutex_unlock(&cache->lock);
}

struct gpu_vector *gpu_cache_take(struct gpu_cache *cache, struct gpu_cache_slot *slot)
{
    pthread_mutex_lock(&cache->lock);
    struct gpu_vector *vector = slot->vector;
    if (vector) {
        gpu_vector_retain(vector);
        TAILQ_REMOVE(&cache->filled, slot, link);
        TAILQ_INSERT_TAIL(&cache->filled, slot, link);
    }
    pthread_mutex_unlock(&cache->lock);
    return vector;
}

/* Under the lock. Gives the slot's reference. */
static struct gpu_vector *take_out(struct gpu_cache *cache, struct gpu_cache_slot *slot)
{
    struct gpu_vector *vector = atomic_exchange(&slot->vector, NULL);
    if (vector) {
        TAILQ_REMOVE(&cache->filled, slot, link);
        cache->filled_count--;
        vector->slot = NULL;
    }
    return vector;
}

void gpu_cache_empty(struct gpu_cache *cache, struct gpu_cache_slot *slot, bool is_deleted)
{
    pthread_mutex_lock(&cache->lock);
    (is_deleted ? gpu_vector_delete : gpu_vector_release)(take_out(cache, slot));
    pthread_mutex_unlock(&cache->lock);
}

/* Under the lock, without which nobody can get a second reference. 0 if it is in use. */
static size_t count_idle_bytes(const struct gpu_cache_slot *slot)
{
    const struct gpu_vector *vector = slot->vector;
    return vector->entry.references > 1 ? 0
                                        : vector->reserved_bytes + gpu_labels_bytes(vector->labels);
}

bool gpu_cache_evict(struct gpu_cache *cache, size_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    size_t idle_bytes = 0;
    struct gpu_cache_slot *end = TAILQ_FIRST(&cache->filled);
    for (; end && idle_bytes < bytes; end = TAILQ_NEXT(end, link))
        idle_bytes += count_idle_bytes(end);
    struct gpu_cache_slot *next = idle_bytes >= bytes ? TAILQ_FIRST(&cache->filled) : end;
    while (next != end) {
        struct gpu_cache_slot *slot = next;
        next = TAILQ_NEXT(slot, link);
        if (count_idle_bytes(slot) > 0) {
            gpu_vector_release(take_out(cache, slot));
            cache->evictions++;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    return idle_bytes >= bytes;
}
