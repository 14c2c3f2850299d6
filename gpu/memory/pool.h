/* Host memory for jobs, under one budget.
 *
 * A buffer is ordinary memory when it is taken, so taking one never calls CUDA and its pages come
 * as bytes arrive. A worker pins the segments that a job uses, and they stay pinned for the next
 * job. The pool's own thread returns memory that has lain unused for a few seconds.
 *
 * Any thread may call these; a buffer has one owner at a time. */
#pragma once

#include "gpu/backend.h"

/* The unit of pinning: one huge page, so that no call holds the driver's lock for long. */
#define GPU_SEGMENT_BYTES (2 * MIB)

/* Every buffer may be read and written this far past its size, for alignment and wide loads. */
enum { GPU_BUFFER_SLACK_BYTES = 64 };

struct gpu_pool;
struct gpu_region;

struct gpu_buffer {
    char *data;                /* aligned; NULL for no buffer */
    size_t bytes;              /* counted against the budget */
    struct gpu_region *region; /* NULL in a gpu_file_buffer */
};

struct gpu_pool *gpu_pool_create(const struct gpu_backend *backend, size_t budget_bytes);
void gpu_pool_destroy(struct gpu_pool *pool);

/* For memory that is not the pool's, but shares its budget. */
MUST_CHECK enum gpu_status gpu_pool_count(struct gpu_pool *pool, size_t bytes,
                                          struct gpu_error *error);
void gpu_pool_uncount(struct gpu_pool *pool, size_t bytes);

/* What buffers hold now, and that with what is kept for reuse. */
size_t gpu_pool_taken_bytes(const struct gpu_pool *pool);
size_t gpu_pool_kept_bytes(const struct gpu_pool *pool);

MUST_CHECK enum gpu_status gpu_buffer_take(struct gpu_pool *pool, size_t bytes,
                                           struct gpu_buffer *buffer, struct gpu_error *error);

/* The same, but where its segments begin depends on its size alone. */
MUST_CHECK enum gpu_status gpu_buffer_take_steady(struct gpu_pool *pool, size_t bytes,
                                                  struct gpu_buffer *buffer,
                                                  struct gpu_error *error);

/* An empty buffer, which can grow to `capacity_bytes` without moving. It fails if those are not
 * free now, but does not keep them from others. */
MUST_CHECK enum gpu_status gpu_buffer_take_empty(struct gpu_pool *pool, size_t capacity_bytes,
                                                 struct gpu_buffer *buffer,
                                                 struct gpu_error *error);

/* `bytes` is the new size, and `limit_bytes` the most that it will ever be. The data may move while
 * it is small. */
MUST_CHECK enum gpu_status gpu_buffer_grow(struct gpu_buffer *buffer, size_t bytes,
                                           size_t limit_bytes, struct gpu_error *error);

/* Empties `buffer`, which may be empty already. */
void gpu_buffer_release(struct gpu_buffer *buffer);

/* As memcpy. A large buffer is written past the cache, where it would only push out other data. */
void gpu_buffer_write(const struct gpu_buffer *buffer, size_t offset, const char *data,
                      size_t bytes);

/* Worker only. Pins the segment that holds byte `offset`, unless it is pinned already. */
MUST_CHECK enum gpu_status gpu_buffer_pin(const struct gpu_buffer *buffer, size_t offset,
                                          int device, struct gpu_error *error);

/* How many bytes, from `offset`, lie in the same segment. */
static inline size_t gpu_buffer_segment_rest(const struct gpu_buffer *buffer, size_t offset)
{
    return GPU_SEGMENT_BYTES - (uintptr_t)(buffer->data + offset) % GPU_SEGMENT_BYTES;
}
