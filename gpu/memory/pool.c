#include "gpu/memory/pool.h"

#include <stdlib.h>
#include <string.h>

#include "base/mailbox.h"
#include "base/poison.h"
#include "base/thread.h"
#include "gpu/memory/region.h"

enum {
    CLASSES_PER_DOUBLING = 4,
    SIZE_CLASSES = 64 * CLASSES_PER_DOUBLING,
    SHARED_SHARD = 0,
    THREAD_SHARDS = 16,
    IDLE_LIMIT_SECONDS = 3,
};

/* Slots up to this size come from the calling thread's own shard: at their rate, one lock for all
 * threads costs a tenth of a job. */
#define THREAD_SLOT_BYTES (16 * KIB)

#define FIRST_GROWTH_BYTES (64 * KIB)

struct gpu_pool_shard {
    pthread_mutex_t lock;
    /* By size class. Earlier regions are preferred, so that later ones fall idle. */
    struct gpu_region *regions[SIZE_CLASSES];
};

struct gpu_pool {
    const struct gpu_backend *backend;
    size_t budget_bytes;
    atomic_bool stopping;
    struct base_thread trimmer;
    struct base_mailbox trimmer_mailbox;
    atomic_size_t taken_bytes;
    atomic_size_t touched_bytes; /* over all regions, used or not */
    CACHE_LINE_GAP(shards);
    struct gpu_pool_shard shards[1 + THREAD_SHARDS];
};

static size_t next_power_of_two(size_t bytes)
{
    return (size_t)1 << (64 - __builtin_clzll(bytes - 1));
}

/* A shared slot is at most a quarter too large. The rest of a lone one is never touched. */
static size_t slot_bytes_for(size_t capacity_bytes)
{
    size_t bytes = size_max(capacity_bytes + GPU_BUFFER_SLACK_BYTES, GPU_SMALLEST_SLOT_BYTES);
    size_t power = next_power_of_two(bytes);
    return power > GPU_SHARED_SLOT_BYTES ? power
                                         : size_round_up(bytes, power / 2 / CLASSES_PER_DOUBLING);
}

static size_t size_class_of(size_t slot_bytes)
{
    size_t order = 63 - (size_t)__builtin_clzll(slot_bytes);
    return order * CLASSES_PER_DOUBLING + (slot_bytes * CLASSES_PER_DOUBLING >> order) -
           CLASSES_PER_DOUBLING;
}

static struct gpu_pool_shard *shard_for(struct gpu_pool *pool, size_t slot_bytes)
{
    static atomic_uint threads_seen;
    static _Thread_local unsigned own_shard;
    if (slot_bytes > THREAD_SLOT_BYTES)
        return &pool->shards[SHARED_SHARD];
    if (own_shard == SHARED_SHARD)
        own_shard = 1 + atomic_fetch_add(&threads_seen, 1) % THREAD_SHARDS;
    return &pool->shards[own_shard];
}

static enum gpu_status fail_full(const struct gpu_pool *pool, size_t taken_bytes, size_t bytes,
                                 struct gpu_error *error)
{
    return gpu_fail(error, GPU_MEMORY_FULL,
                    "Jobs in flight hold %zu of the %zu bytes that max-memory allows, and this one "
                    "needs %zu more. Try again shortly.",
                    taken_bytes, pool->budget_bytes, bytes);
}

static enum gpu_status reserve(struct gpu_pool *pool, size_t bytes, struct gpu_error *error)
{
    size_t taken_bytes = atomic_load(&pool->taken_bytes);
    while (bytes <= pool->budget_bytes - taken_bytes) {
        if (atomic_compare_exchange_weak(&pool->taken_bytes, &taken_bytes, taken_bytes + bytes))
            return GPU_OK;
    }
    return fail_full(pool, taken_bytes, bytes, error);
}

static bool is_over_budget(const struct gpu_pool *pool)
{
    return atomic_load(&pool->touched_bytes) > pool->budget_bytes;
}

static void add_touched(struct gpu_pool *pool, size_t bytes)
{
    size_t before_bytes = atomic_fetch_add(&pool->touched_bytes, bytes);
    if (before_bytes == 0 || before_bytes + bytes > pool->budget_bytes)
        base_mailbox_wake(&pool->trimmer_mailbox);
}

enum gpu_status gpu_pool_count(struct gpu_pool *pool, size_t bytes, struct gpu_error *error)
{
    enum gpu_status status = reserve(pool, bytes, error);
    if (!status)
        add_touched(pool, bytes);
    return status;
}

void gpu_pool_uncount(struct gpu_pool *pool, size_t bytes)
{
    atomic_fetch_sub(&pool->touched_bytes, bytes);
    atomic_fetch_sub(&pool->taken_bytes, bytes);
}

/* Under the shard's lock. Uploads of unknown length share a size class, so a small one may get the
 * pages that a large one touched. */
static bool is_oversized(const struct gpu_region *region, size_t bytes)
{
    return region->slot_count == 1 && region->touched_bytes > 2 * (bytes + GPU_SEGMENT_BYTES);
}

/* Under the shard's lock. */
static void set_size(struct gpu_buffer *buffer, size_t bytes)
{
    struct gpu_region *region = buffer->region;
    struct gpu_pool *pool = region->pool;
    buffer->bytes = bytes;
    ASAN_UNPOISON_MEMORY_REGION(buffer->data, bytes + GPU_BUFFER_SLACK_BYTES);

    size_t end = (size_t)(buffer->data - region->base) + size_max(bytes, 1);
    size_t touched_bytes = size_round_up(end, GPU_SEGMENT_BYTES);
    if (touched_bytes <= region->touched_bytes)
        return;
    add_touched(pool, touched_bytes - region->touched_bytes);
    region->touched_bytes = touched_bytes;
}

/* Under the shard's lock. */
static bool can_serve(const struct gpu_region *region, size_t bytes)
{
    return region->free_count > 0 && region->idle_seconds < IDLE_LIMIT_SECONDS &&
           !(is_oversized(region, bytes) && is_over_budget(region->pool));
}

/* Under the shard's lock. Returns the link to a region with a free slot, or the list's end. */
static struct gpu_region **find_region(struct gpu_pool_shard *shard, size_t slot_bytes,
                                       size_t bytes)
{
    struct gpu_region **link = &shard->regions[size_class_of(slot_bytes)];
    while (*link && !can_serve(*link, bytes))
        link = &(*link)->next;
    return link;
}

/* Under the shard's lock, which it drops meanwhile: mapping can wait on others' page faults. */
static struct gpu_region *add_region(struct gpu_pool *pool, struct gpu_pool_shard *shard,
                                     size_t slot_bytes, size_t bytes)
{
    pthread_mutex_unlock(&shard->lock);
    struct gpu_region *region = gpu_region_create(slot_bytes);
    pthread_mutex_lock(&shard->lock);
    if (region) {
        struct gpu_region **link = find_region(shard, slot_bytes, bytes);
        region->pool = pool;
        region->shard = shard;
        region->next = *link;
        *link = region;
    }
    return region;
}

/* Like the next, it leaves the budget to its caller. */
static enum gpu_status take_slot(struct gpu_pool *pool, size_t slot_bytes, size_t bytes,
                                 struct gpu_buffer *buffer, struct gpu_error *error)
{
    struct gpu_pool_shard *shard = shard_for(pool, slot_bytes);
    pthread_mutex_lock(&shard->lock);
    struct gpu_region *region = *find_region(shard, slot_bytes, bytes);
    if (!region)
        region = add_region(pool, shard, slot_bytes, bytes);
    if (region) {
        size_t slot = region->free_slots[--region->free_count];
        *buffer = (struct gpu_buffer){region->base + slot * slot_bytes, 0, region};
        region->idle_seconds = 0;
        set_size(buffer, bytes);
    }
    pthread_mutex_unlock(&shard->lock);
    if (region)
        return GPU_OK;
    gpu_fail(error, GPU_MEMORY_FULL, "The system would not map %zu bytes. Try again shortly.",
             slot_bytes);
    return GPU_MEMORY_FULL;
}

static void return_slot(const struct gpu_buffer *buffer)
{
    struct gpu_region *region = buffer->region;
    struct gpu_pool_shard *shard = region->shard;
    size_t slot = (size_t)(buffer->data - region->base) / region->slot_bytes;
    ASAN_POISON_MEMORY_REGION(buffer->data, buffer->bytes + GPU_BUFFER_SLACK_BYTES);
    pthread_mutex_lock(&shard->lock);
    region->free_slots[region->free_count++] = (uint16_t)slot;
    /* Retired, so that small uploads do not keep those pages alive. */
    if (is_oversized(region, buffer->bytes))
        region->idle_seconds = IDLE_LIMIT_SECONDS;
    pthread_mutex_unlock(&shard->lock);
}

static enum gpu_status take(struct gpu_pool *pool, size_t slot_bytes, size_t bytes,
                            struct gpu_buffer *buffer, struct gpu_error *error)
{
    enum gpu_status status = reserve(pool, bytes, error);
    if (status)
        return status;
    status = take_slot(pool, slot_bytes, bytes, buffer, error);
    if (status)
        atomic_fetch_sub(&pool->taken_bytes, bytes);
    return status;
}

enum gpu_status gpu_buffer_take(struct gpu_pool *pool, size_t bytes, struct gpu_buffer *buffer,
                                struct gpu_error *error)
{
    return take(pool, slot_bytes_for(bytes), bytes, buffer, error);
}

enum gpu_status gpu_buffer_take_steady(struct gpu_pool *pool, size_t bytes,
                                       struct gpu_buffer *buffer, struct gpu_error *error)
{
    return take(pool, next_power_of_two(slot_bytes_for(bytes)), bytes, buffer, error);
}

enum gpu_status gpu_buffer_take_empty(struct gpu_pool *pool, size_t capacity_bytes,
                                      struct gpu_buffer *buffer, struct gpu_error *error)
{
    size_t taken_bytes = atomic_load(&pool->taken_bytes);
    if (capacity_bytes > pool->budget_bytes - taken_bytes)
        return fail_full(pool, taken_bytes, capacity_bytes, error);
    return take(pool, slot_bytes_for(capacity_bytes), 0, buffer, error);
}

/* To a slot twice as large, and past one segment to a slot that it will never outgrow. */
static enum gpu_status move(struct gpu_buffer *buffer, size_t bytes, size_t limit_bytes,
                            struct gpu_error *error)
{
    size_t slot_bytes =
        next_power_of_two(size_max(bytes + GPU_BUFFER_SLACK_BYTES, FIRST_GROWTH_BYTES));
    if (slot_bytes > GPU_SEGMENT_BYTES)
        slot_bytes = slot_bytes_for(limit_bytes);
    struct gpu_buffer roomy;
    enum gpu_status status = take_slot(buffer->region->pool, slot_bytes, bytes, &roomy, error);
    if (!status) {
        memcpy(roomy.data, buffer->data, buffer->bytes);
        return_slot(buffer);
        *buffer = roomy;
    }
    return status;
}

enum gpu_status gpu_buffer_grow(struct gpu_buffer *buffer, size_t bytes, size_t limit_bytes,
                                struct gpu_error *error)
{
    struct gpu_region *region = buffer->region;
    size_t added_bytes = bytes - buffer->bytes;
    enum gpu_status status = reserve(region->pool, added_bytes, error);
    if (status)
        return status;
    if (bytes + GPU_BUFFER_SLACK_BYTES > region->slot_bytes) {
        status = move(buffer, bytes, limit_bytes, error);
        if (status)
            atomic_fetch_sub(&region->pool->taken_bytes, added_bytes);
        return status;
    }
    pthread_mutex_lock(&region->shard->lock);
    set_size(buffer, bytes);
    pthread_mutex_unlock(&region->shard->lock);
    return GPU_OK;
}

void gpu_buffer_release(struct gpu_buffer *buffer)
{
    if (!buffer->region)
        return;
    atomic_fetch_sub(&buffer->region->pool->taken_bytes, buffer->bytes);
    return_slot(buffer);
    *buffer = (struct gpu_buffer){0};
}

enum gpu_status gpu_buffer_pin(const struct gpu_buffer *buffer, size_t offset, int device,
                               struct gpu_error *error)
{
    return gpu_region_pin(buffer->region, buffer->data + offset, buffer->region->pool->backend,
                          device, error);
}

/* Under the shard's lock. Ages a list's unused regions, and moves to `expired` those that are old
 * or over the budget. */
static void expire(struct gpu_pool *pool, struct gpu_region **link, unsigned elapsed_seconds,
                   struct gpu_region **expired)
{
    while (*link) {
        struct gpu_region *region = *link;
        bool unused = gpu_region_is_unused(region);
        region->idle_seconds += unused ? elapsed_seconds : 0;
        if (unused && (region->idle_seconds >= IDLE_LIMIT_SECONDS || is_over_budget(pool))) {
            atomic_fetch_sub(&pool->touched_bytes, region->touched_bytes);
            *link = region->next;
            region->next = *expired;
            *expired = region;
        } else {
            link = &region->next;
        }
    }
}

static void trim(struct gpu_pool *pool, unsigned elapsed_seconds)
{
    struct gpu_region *expired = NULL;
    for (size_t index = 0; index < COUNT_OF(pool->shards); index++) {
        struct gpu_pool_shard *shard = &pool->shards[index];
        pthread_mutex_lock(&shard->lock);
        for (size_t size_class = SIZE_CLASSES; size_class > 0; size_class--)
            expire(pool, &shard->regions[size_class - 1], elapsed_seconds, &expired);
        pthread_mutex_unlock(&shard->lock);
    }
    while (expired) {
        struct gpu_region *region = expired;
        expired = region->next;
        ASAN_UNPOISON_MEMORY_REGION(
            region->base, size_min(region->bytes, region->touched_bytes + GPU_BUFFER_SLACK_BYTES));
        gpu_region_destroy(region, pool->backend);
    }
}

static void *run_trimmer(void *argument)
{
    struct gpu_pool *pool = argument;
    while (!atomic_load(&pool->stopping)) {
        bool has_regions = atomic_load(&pool->touched_bytes) > 0;
        int64_t second = clock_now_ns() / NS_PER_SECOND;
        base_mailbox_wait(&pool->trimmer_mailbox, -1, has_regions ? 1000 : -1);
        trim(pool, has_regions && clock_now_ns() / NS_PER_SECOND > second);
    }
    trim(pool, IDLE_LIMIT_SECONDS);
    return NULL;
}

struct gpu_pool *gpu_pool_create(const struct gpu_backend *backend, size_t budget_bytes)
{
    struct gpu_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return NULL;
    *pool = (struct gpu_pool){.backend = backend, .budget_bytes = budget_bytes};
    for (size_t index = 0; index < COUNT_OF(pool->shards); index++)
        pthread_mutex_init(&pool->shards[index].lock, NULL);
    if (base_mailbox_init(&pool->trimmer_mailbox) &&
        base_thread_start(&pool->trimmer, "trimmer", run_trimmer, pool))
        return pool;
    gpu_pool_destroy(pool);
    return NULL;
}

void gpu_pool_destroy(struct gpu_pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    base_mailbox_wake(&pool->trimmer_mailbox);
    base_thread_join(&pool->trimmer);
    base_mailbox_fini(&pool->trimmer_mailbox);
    free(pool);
}

size_t gpu_pool_taken_bytes(const struct gpu_pool *pool)
{
    return atomic_load(&pool->taken_bytes);
}

size_t gpu_pool_kept_bytes(const struct gpu_pool *pool)
{
    return atomic_load(&pool->touched_bytes);
}
