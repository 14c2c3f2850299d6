/* One mapping of the pool, cut into equal slots: many small ones, or a single large one. Or else
 * the mapping of a file, which has no slots. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "gpu/memory/pool.h"

#define GPU_SMALLEST_SLOT_BYTES (4 * KIB)
/* Slots up to this size share a region, since alone they would waste much of a huge page. */
#define GPU_SHARED_SLOT_BYTES (4 * MIB)

struct gpu_region {
    char *base; /* on a segment boundary */
    size_t bytes;
    char *begin; /* these two bound what may be pinned: all of it, or a file's pages */
    char *end;
    size_t slot_bytes;
    size_t slot_count;
    struct gpu_pool *pool;
    struct gpu_pool_shard *shard;
    CACHE_LINE_GAP(locked);

    /* Under the shard's lock. */
    struct gpu_region *next;
    size_t touched_bytes; /* the most that may be resident */
    unsigned idle_seconds;
    size_t free_count;
    uint16_t free_slots[GPU_SEGMENT_BYTES / GPU_SMALLEST_SLOT_BYTES];

    pthread_mutex_t pin_lock; /* slots of one segment may go to different workers */
    int pin_device;
    atomic_bool pinned[]; /* for each segment */
};

/* NULL if the system refuses. */
struct gpu_region *gpu_region_create(size_t slot_bytes);
/* Of whole pages. Its segments are the file's own, whichever stretch it has. */
struct gpu_region *gpu_region_create_on_file(int fd, size_t offset, size_t bytes);
void gpu_region_destroy(struct gpu_region *region, const struct gpu_backend *backend);

MUST_CHECK enum gpu_status gpu_region_pin(struct gpu_region *region, const char *address,
                                          const struct gpu_backend *backend, int device,
                                          struct gpu_error *error);

static inline bool gpu_region_is_unused(const struct gpu_region *region)
{
    return region->free_count == region->slot_count;
}
