#include "gpu/memory/pool.h"

#include <stdlib.h>

#include "gpu/base/mailbox.h"
#include "gpu/base/thread.h"
#include "gpu/memory/region.h"

/* Lets AddressSanitizer see overruns and late uses of pooled memory. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) ((void)0)
#endif

enum { SIZE_CLASSES = 64, IDLE_LIMIT_SECONDS = 3 };

struct gpu_pool {
    const struct gpu_backend *backend;
    size_t budget_bytes;
    atomic_bool stopping;
    struct gpu_thread trimmer;
    struct gpu_mailbox trimmer_mailbox;

    pthread_mutex_t lock;
    size_t taken_bytes;
    size_t touched_bytes; /* over all regions, used or not */
    /* By log2 of the slot size. Earlier regions are preferred, so that later ones fall idle. */
    struct gpu_region *regions[SIZE_CLASSES];
};

static unsigned size_class(size_t capacity_bytes)
{
    size_t bytes = size_max(capacity_bytes + GPU_BUFFER_SLACK_BYTES, GPU_SMALLEST_SLOT_BYTES);
    return SIZE_CLASSES - (unsigned)__builtin_clzll(bytes - 1);
}

static enum gpu_status check_budget(const struct gpu_pool *pool, size_t more_bytes,
                                    struct gpu_error *error)
{
    if (more_bytes <= pool->budget_bytes - pool->taken_bytes)
        return GPU_OK;
    return gpu_fail(error, GPU_MEMORY_FULL,
                    "Jobs in flight hold %zu of the %zu bytes that max-memory allows, and this one "
                    "needs %zu more. Try again shortly.",
                    pool->taken_bytes, pool->budget_bytes, more_bytes);
}

/* Under the lock. */
static void resize(struct gpu_pool *pool, struct gpu_buffer *buffer, size_t bytes)
{
    struct gpu_region *region = buffer->region;
    pool->taken_bytes += bytes - buffer->bytes;
    buffer->bytes = bytes;
    ASAN_UNPOISON_MEMORY_REGION(buffer->data, bytes + GPU_BUFFER_SLACK_BYTES);

    size_t touched_bytes = size_round_up(size_max(bytes, 1), GPU_SEGMENT_BYTES);
    if (touched_bytes <= region->touched_bytes)
        return;
    bool was_empty = pool->touched_bytes == 0;
    pool->touched_bytes += touched_bytes - region->touched_bytes;
    region->touched_bytes = touched_bytes;
    if (was_empty || pool->touched_bytes > pool->budget_bytes)
        gpu_mailbox_ring(&pool->trimmer_mailbox);
}

/* Under the lock. Returns the link that holds a region with a free slot, or the list's end. */
static struct gpu_region **find_region(struct gpu_pool *pool, unsigned class)
{
    struct gpu_region **link = &pool->regions[class];
    while (*link && ((*link)->free_count == 0 || (*link)->idle_seconds >= IDLE_LIMIT_SECONDS))
        link = &(*link)->next;
    return link;
}

/* Under the lock. */
static void take_slot(struct gpu_region *region, size_t bytes, struct gpu_buffer *buffer)
{
    size_t slot = region->free_slots[--region->free_count];
    *buffer = (struct gpu_buffer){region->base + slot * region->slot_bytes, 0, region};
    region->idle_seconds = 0;
    resize(region->pool, buffer, bytes);
}

enum gpu_status gpu_buffer_take(struct gpu_pool *pool, size_t bytes, size_t capacity_bytes,
                                struct gpu_buffer *buffer, struct gpu_error *error)
{
    unsigned class = size_class(capacity_bytes);
    pthread_mutex_lock(&pool->lock);
    enum gpu_status status = check_budget(pool, bytes, error);
    struct gpu_region *region = status ? NULL : *find_region(pool, class);
    if (!status && !region) {
        /* Mapping can wait on other threads' page faults, so it runs unlocked. */
        pool->taken_bytes += bytes;
        pthread_mutex_unlock(&pool->lock);
        region = gpu_region_create((size_t)1 << class);
        pthread_mutex_lock(&pool->lock);
        pool->taken_bytes -= bytes;
        if (region) {
            struct gpu_region **link = find_region(pool, class);
            region->pool = pool;
            region->next = *link;
            *link = region;
        } else {
            status =
                gpu_fail(error, GPU_MEMORY_FULL,
                         "The system would not map %zu bytes. Try again shortly.", capacity_bytes);
        }
    }
    if (region)
        take_slot(region, bytes, buffer);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

enum gpu_status gpu_buffer_grow(struct gpu_buffer *buffer, size_t bytes, struct gpu_error *error)
{
    struct gpu_pool *pool = buffer->region->pool;
    pthread_mutex_lock(&pool->lock);
    enum gpu_status status = check_budget(pool, bytes - buffer->bytes, error);
    if (!status)
        resize(pool, buffer, bytes);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void gpu_buffer_release(struct gpu_buffer *buffer)
{
    struct gpu_region *region = buffer->region;
    if (!region)
        return;
    struct gpu_pool *pool = region->pool;
    size_t slot = (size_t)(buffer->data - region->base) / region->slot_bytes;
    ASAN_POISON_MEMORY_REGION(buffer->data, buffer->bytes + GPU_BUFFER_SLACK_BYTES);
    pthread_mutex_lock(&pool->lock);
    region->free_slots[region->free_count++] = (uint16_t)slot;
    pool->taken_bytes -= buffer->bytes;
    /* Uploads of unknown length share a size class. Small ones must not keep alive the pages that
     * a large one touched, so such a region is retired. */
    if (region->touched_bytes > 2 * (buffer->bytes + GPU_SEGMENT_BYTES))
        region->idle_seconds = IDLE_LIMIT_SECONDS;
    pthread_mutex_unlock(&pool->lock);
    *buffer = (struct gpu_buffer){0};
}

enum gpu_status gpu_buffer_pin(const struct gpu_buffer *buffer, size_t offset, int device,
                               struct gpu_error *error)
{
    return gpu_region_pin(buffer->region, buffer->data + offset, buffer->region->pool->backend,
                          device, error);
}

/* Ages the unused regions, and frees those that are old or over the budget. Returns whether any
 * region is left. */
static bool trim(struct gpu_pool *pool, unsigned elapsed_seconds)
{
    struct gpu_region *expired = NULL;
    pthread_mutex_lock(&pool->lock);
    for (unsigned class = SIZE_CLASSES; class -- > 0;) {
        for (struct gpu_region **link = &pool->regions[class]; *link;) {
            struct gpu_region *region = *link;
            bool unused = gpu_region_is_unused(region);
            region->idle_seconds += unused ? elapsed_seconds : 0;
            bool over_budget = pool->touched_bytes > pool->budget_bytes;
            if (unused && (region->idle_seconds >= IDLE_LIMIT_SECONDS || over_budget)) {
                pool->touched_bytes -= region->touched_bytes;
                *link = region->next;
                region->next = expired;
                expired = region;
            } else {
                link = &region->next;
            }
        }
    }
    bool any_left = pool->touched_bytes > 0;
    pthread_mutex_unlock(&pool->lock);

    while (expired) {
        struct gpu_region *region = expired;
        expired = region->next;
        ASAN_UNPOISON_MEMORY_REGION(
            region->base, size_min(region->bytes, region->touched_bytes + GPU_BUFFER_SLACK_BYTES));
        gpu_region_destroy(region, pool->backend);
    }
    return any_left;
}

static void *run_trimmer(void *argument)
{
    struct gpu_pool *pool = argument;
    bool any_left = false;
    while (!atomic_load(&pool->stopping)) {
        int64_t second = clock_now_ns() / NS_PER_SECOND;
        gpu_mailbox_wait(&pool->trimmer_mailbox, -1, any_left ? 1000 : -1);
        any_left = trim(pool, any_left && clock_now_ns() / NS_PER_SECOND > second);
    }
    trim(pool, IDLE_LIMIT_SECONDS);
    return NULL;
}

struct gpu_pool *gpu_pool_create(const struct gpu_backend *backend, size_t budget_bytes)
{
    struct gpu_pool *pool = malloc(sizeof *pool);
    if (!pool)
        return NULL;
    /* The lock is held for nanoseconds by many threads, so it spins before it sleeps. */
    *pool = (struct gpu_pool){.backend = backend,
                              .budget_bytes = budget_bytes,
                              .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    if (gpu_mailbox_init(&pool->trimmer_mailbox) &&
        gpu_thread_start(&pool->trimmer, "trimmer", run_trimmer, pool))
        return pool;
    gpu_pool_destroy(pool);
    return NULL;
}

void gpu_pool_destroy(struct gpu_pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->stopping, true);
    gpu_mailbox_ring(&pool->trimmer_mailbox);
    gpu_thread_join(&pool->trimmer);
    gpu_mailbox_fini(&pool->trimmer_mailbox);
    free(pool);
}
