/* The vectors on one device that are also on disk, and so may leave to make room. Any thread. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "base/common.h"

struct gpu_vector;

/* It starts zeroed. Its vector stays for as long as anyone else has a reference to that. */
struct gpu_cache_slot {
    _Atomic(struct gpu_vector *) vector; /* it holds a reference, or is NULL */
    TAILQ_ENTRY(gpu_cache_slot) link;
};

struct gpu_cache {
    pthread_mutex_t lock;
    TAILQ_HEAD(, gpu_cache_slot) filled; /* the least recently used first */
    atomic_size_t filled_count;
    atomic_size_t evictions;
};

void gpu_cache_init(struct gpu_cache *cache);

/* The slot is empty, and the vector is whole and in no other. */
void gpu_cache_fill(struct gpu_cache *cache, struct gpu_cache_slot *slot,
                    struct gpu_vector *vector);

/* Counts as a use. The caller releases the vector, which is NULL if the slot is empty. */
struct gpu_vector *gpu_cache_take(struct gpu_cache *cache, struct gpu_cache_slot *slot);

void gpu_cache_empty(struct gpu_cache *cache, struct gpu_cache_slot *slot, bool is_deleted);

/* Lets go of idle vectors that have `bytes` in all. If there are too few, it keeps them and returns
 * false. */
bool gpu_cache_evict(struct gpu_cache *cache, size_t bytes);
