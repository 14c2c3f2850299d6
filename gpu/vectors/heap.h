/* One device's vectors: their budget, their memory, and who still uses them.
 *
 * Any thread may create and release a vector, which calls no back end. Its memory is taken by the
 * worker that first writes to it, and freed by the worker's large lane.
 *
 * A saved vector, whose entry has `saved`, only describes elements that are on disk. It never has
 * memory, and its labels have only their count and size. Jobs use the vector in its slot instead.
 */
#pragma once

#include "base/mailbox.h"
#include "gpu/backend.h"
#include "gpu/labels.h"
#include "gpu/vectors/cache.h"
#include "gpu/vectors/entry.h"

struct gpu_vector {
    struct gpu_entry entry;
    struct gpu_heap *heap;
    enum gpu_dtype dtype;
    bool is_condition; /* it has only 0 and 1, and says so; constant once it is shared */
    bool starts_zeroed;
    enum gpu_column_kind kind; /* the same, as is the next */
    struct gpu_labels *labels; /* NULL but for a category; it holds a reference */
    size_t length;
    void *d_data; /* NULL until it is written to, and constant once it is shared */

    struct gpu_cache_slot *slot; /* that holds it, or NULL */

    /* The heap's own. */
    size_t reserved_bytes;
    struct gpu_vector *next_discarded;
};

struct gpu_heap {
    int device;
    size_t limit_bytes;
    struct base_mailbox *reclaimer; /* of the thread that calls gpu_heap_reclaim */
    atomic_size_t reserved_bytes;
    _Atomic(struct gpu_vector *) discarded;
    atomic_bool wants_trim;
    atomic_size_t allocated_bytes;
    struct gpu_cache cache;

    /* The reclaiming thread's. */
    size_t peak_bytes; /* allocated in this period */
    size_t kept_bytes; /* that the back end may hold */
    int64_t period_ends_ns;
};

extern const struct gpu_entry_type GPU_VECTOR_TYPE;

/* NULL gives NULL. */
static inline struct gpu_vector *gpu_vector_of(struct gpu_entry *entry)
{
    return (struct gpu_vector *)entry;
}

static inline size_t gpu_vector_bytes(const struct gpu_vector *vector)
{
    return vector->length * gpu_dtype_bytes(vector->dtype);
}

static inline size_t gpu_vector_bytes_with_labels(const struct gpu_vector *vector)
{
    return gpu_vector_bytes(vector) + gpu_labels_bytes(vector->labels);
}

/* The vector that has its elements: itself, unless it is saved. Then it is NULL while they are not
 * on the device, and stays only while someone has a reference to it. */
static inline struct gpu_vector *gpu_vector_loaded(struct gpu_vector *vector)
{
    return vector->entry.saved ? atomic_load(&vector->entry.saved->slot->vector) : vector;
}

/* Whether `bytes` are free in the budget, once idle vectors have left the cache if need be. */
bool gpu_heap_make_room(struct gpu_heap *heap, size_t bytes);

/* Reserves its bytes. The caller holds the one reference. */
MUST_CHECK enum gpu_status gpu_vector_create(struct gpu_heap *heap, enum gpu_dtype dtype,
                                             size_t length, struct gpu_vector **vector,
                                             struct gpu_error *error);

/* The same, for one that `like` describes. The caller fills its labels, which count too. */
MUST_CHECK enum gpu_status gpu_vector_create_like(const struct gpu_vector *like,
                                                  struct gpu_vector **vector,
                                                  struct gpu_error *error);

/* For a saved vector, which reserves nothing. NULL when out of memory. */
struct gpu_vector *gpu_vector_create_description(const struct gpu_vector *like);

/* For a vector whose length is found out as it arrives. It has no memory yet, so its parts wait in
 * vectors of their own, which its reservation pays for. */
MUST_CHECK enum gpu_status gpu_vector_extend(struct gpu_vector *vector, size_t added_length,
                                             struct gpu_vector **part, struct gpu_error *error);

struct gpu_vector *gpu_vector_retain(struct gpu_vector *vector);

/* Accepts NULL. */
void gpu_vector_release(struct gpu_vector *vector);

/* The same, but if the memory is then freed, it goes back to the system at once. */
void gpu_vector_delete(struct gpu_vector *vector);

/* Worker only. Does nothing for a vector that has its memory, or is empty. */
MUST_CHECK enum gpu_status gpu_vector_allocate(struct gpu_vector *vector,
                                               const struct gpu_backend *backend,
                                               struct gpu_stream *stream, struct gpu_error *error);

/* Counts labels in the budget until they are freed, unless a heap counts them already. The caller
 * made them, or has them from a table. Accepts NULL. */
MUST_CHECK enum gpu_status gpu_heap_count_labels(struct gpu_heap *heap, struct gpu_labels *labels,
                                                 struct gpu_error *error);

bool gpu_heap_needs_reclaiming(const struct gpu_heap *heap);

/* Frees released vectors. What a second's jobs have not needed goes back to the system. Returns the
 * most milliseconds until the next call, or -1. */
int gpu_heap_reclaim(struct gpu_heap *heap, const struct gpu_backend *backend,
                     struct gpu_stream *stream);
