#include "gpu/vectors/heap.h"

#include <stdlib.h>

#include "base/text.h"

enum { PERIOD_MS = 1000 };

static size_t allocation_bytes(const struct gpu_vector *vector)
{
    return size_round_up(gpu_vector_bytes(vector), GPU_ALIGNMENT_BYTES);
}

bool gpu_heap_make_room(struct gpu_heap *heap, size_t bytes)
{
    for (bool may_evict = true;;) {
        size_t free_bytes = heap->limit_bytes - atomic_load(&heap->reserved_bytes);
        if (bytes <= free_bytes || !may_evict)
            return bytes <= free_bytes;
        /* Another thread may have just made the room, so there is one more look. */
        may_evict = gpu_cache_evict(&heap->cache, bytes - free_bytes);
    }
}

/* `held_bytes` is what the same vector has reserved before. */
static enum gpu_status reserve_items(struct gpu_heap *heap, size_t count, size_t item_bytes,
                                     size_t held_bytes, struct gpu_error *error)
{
    while (count <= heap->limit_bytes / item_bytes &&
           gpu_heap_make_room(heap, count * item_bytes)) {
        size_t before = atomic_load(&heap->reserved_bytes);
        if (count * item_bytes <= heap->limit_bytes - before &&
            atomic_compare_exchange_weak(&heap->reserved_bytes, &before,
                                         before + count * item_bytes))
            return GPU_OK;
    }
    gpu_fail(error, GPU_VECTOR_MEMORY_FULL,
             "The vector needs %.15g bytes, and others hold %zu of the %zu that "
             "vector-memory allows. One that is being replaced counts too. Delete some, or "
             "start gpuserve with a larger --vector-memory.",
             (double)held_bytes + (double)count * (double)item_bytes,
             heap->reserved_bytes - held_bytes, heap->limit_bytes);
    error->may_fit_later = count <= (heap->limit_bytes - held_bytes) / item_bytes;
    if (error->may_fit_later && heap->cache.filled_count > 0)
        TEXT_APPEND(error->message,
                    " Durable data makes room once no job uses it, so trying again may help.");
    return GPU_VECTOR_MEMORY_FULL;
}

static enum gpu_status reserve(struct gpu_vector *vector, size_t length, struct gpu_error *error)
{
    size_t element_bytes = gpu_dtype_bytes(vector->dtype);
    enum gpu_status status =
        reserve_items(vector->heap, length, element_bytes, vector->reserved_bytes, error);
    if (!status) {
        vector->reserved_bytes += length * element_bytes;
        vector->length += length;
    }
    return status;
}

enum gpu_status gpu_heap_count_labels(struct gpu_heap *heap, struct gpu_labels *labels,
                                      struct gpu_error *error)
{
    if (!labels || labels->account)
        return GPU_OK;
    enum gpu_status status = reserve_items(heap, gpu_labels_bytes(labels), 1, 0, error);
    if (!status)
        labels->account = &heap->reserved_bytes;
    return status;
}

enum gpu_status gpu_vector_create(struct gpu_heap *heap, enum gpu_dtype dtype, size_t length,
                                  struct gpu_vector **vector, struct gpu_error *error)
{
    *vector = malloc(sizeof **vector);
    if (!*vector)
        return gpu_fail_allocation(error);
    **vector =
        (struct gpu_vector){{.references = 1}, heap, dtype, .is_condition = dtype == GPU_BOOL};
    enum gpu_status status = reserve(*vector, length, error);
    if (status) {
        free(*vector);
        *vector = NULL;
    }
    return status;
}

/* Takes over `labels`, which are NULL if there are none or there was no memory for them. */
static struct gpu_vector *copy_description(const struct gpu_vector *like, struct gpu_labels *labels)
{
    struct gpu_vector *vector = labels || !like->labels ? malloc(sizeof *vector) : NULL;
    if (vector)
        *vector = (struct gpu_vector){{.references = 1},  like->heap,         like->dtype,
                                      like->is_condition, .kind = like->kind, .labels = labels};
    else
        gpu_labels_release(labels);
    return vector;
}

enum gpu_status gpu_vector_create_like(const struct gpu_vector *like, struct gpu_vector **vector,
                                       struct gpu_error *error)
{
    const struct gpu_labels *labels = like->labels;
    *vector = copy_description(like, labels ? gpu_labels_create(labels->count, labels->text_bytes)
                                            : NULL);
    if (!*vector)
        return gpu_fail_allocation(error);
    enum gpu_status status = reserve(*vector, like->length, error);
    if (!status)
        status = gpu_heap_count_labels(like->heap, (*vector)->labels, error);
    if (status) {
        gpu_vector_release(*vector);
        *vector = NULL;
    }
    return status;
}

struct gpu_vector *gpu_vector_create_description(const struct gpu_vector *like)
{
    struct gpu_labels *labels = like->labels ? gpu_labels_create(0, 0) : NULL;
    if (labels)
        *labels = (struct gpu_labels){1, NULL, like->labels->count, like->labels->text_bytes, NULL};
    struct gpu_vector *vector = copy_description(like, labels);
    if (vector)
        vector->length = like->length;
    return vector;
}

enum gpu_status gpu_vector_extend(struct gpu_vector *vector, size_t added_length,
                                  struct gpu_vector **part, struct gpu_error *error)
{
    enum gpu_status status = reserve(vector, added_length, error);
    if (!status)
        status = gpu_vector_create(vector->heap, vector->dtype, 0, part, error);
    if (!status && *part)
        (*part)->length = added_length;
    return status;
}

struct gpu_vector *gpu_vector_retain(struct gpu_vector *vector)
{
    atomic_fetch_add(&vector->entry.references, 1);
    return vector;
}

static void let_go(struct gpu_vector *vector, bool wants_trim)
{
    if (!vector || atomic_fetch_sub(&vector->entry.references, 1) > 1)
        return;
    struct gpu_heap *heap = vector->heap;
    size_t reserved_bytes = vector->reserved_bytes;
    gpu_labels_release(vector->labels);
    if (vector->entry.saved)
        vector->entry.saved->release(vector->entry.saved, wants_trim);
    if (vector->d_data) {
        vector->next_discarded = atomic_load(&heap->discarded);
        while (!atomic_compare_exchange_weak(&heap->discarded, &vector->next_discarded, vector))
            continue;
        if (wants_trim)
            atomic_store(&heap->wants_trim, true);
        base_mailbox_wake(heap->reclaimer);
    } else {
        free(vector);
    }
    /* Last, so that the memory is freed before a job that this makes room for. */
    atomic_fetch_sub(&heap->reserved_bytes, reserved_bytes);
}

static void release_entry(struct gpu_entry *entry, bool is_deleted)
{
    let_go(gpu_vector_of(entry), is_deleted);
}

const struct gpu_entry_type GPU_VECTOR_TYPE = {"vector", release_entry};

void gpu_vector_release(struct gpu_vector *vector)
{
    let_go(vector, false);
}

void gpu_vector_delete(struct gpu_vector *vector)
{
    let_go(vector, true);
}

enum gpu_status gpu_vector_allocate(struct gpu_vector *vector, const struct gpu_backend *backend,
                                    struct gpu_stream *stream, struct gpu_error *error)
{
    if (vector->d_data || vector->length == 0)
        return GPU_OK;
    enum gpu_status status =
        backend->allocate(stream, allocation_bytes(vector), &vector->d_data, error);
    if (status) {
        vector->d_data = NULL;
        return status;
    }
    atomic_fetch_add(&vector->heap->allocated_bytes, allocation_bytes(vector));
    return vector->starts_zeroed
               ? backend->clear(stream, vector->d_data, allocation_bytes(vector), error)
               : GPU_OK;
}

bool gpu_heap_needs_reclaiming(const struct gpu_heap *heap)
{
    return atomic_load(&heap->discarded) || heap->kept_bytes > atomic_load(&heap->allocated_bytes);
}

int gpu_heap_reclaim(struct gpu_heap *heap, const struct gpu_backend *backend,
                     struct gpu_stream *stream)
{
    bool wants_trim = atomic_exchange(&heap->wants_trim, false);
    struct gpu_vector *discarded = atomic_exchange(&heap->discarded, NULL);
    heap->peak_bytes = size_max(heap->peak_bytes, atomic_load(&heap->allocated_bytes));
    heap->kept_bytes = size_max(heap->kept_bytes, heap->peak_bytes);
    while (discarded) {
        struct gpu_vector *vector = discarded;
        discarded = vector->next_discarded;
        backend->free(stream, vector->d_data);
        atomic_fetch_sub(&heap->allocated_bytes, allocation_bytes(vector));
        free(vector);
    }

    size_t allocated_bytes = atomic_load(&heap->allocated_bytes);
    int64_t now_ns = clock_now_ns();
    if (wants_trim || now_ns >= heap->period_ends_ns) {
        size_t needed_bytes = wants_trim ? allocated_bytes : heap->peak_bytes;
        if (needed_bytes < heap->kept_bytes)
            backend->trim(stream, needed_bytes);
        heap->kept_bytes = needed_bytes;
        heap->peak_bytes = allocated_bytes;
        heap->period_ends_ns = now_ns + PERIOD_MS * NS_PER_MS;
    }
    return heap->kept_bytes > allocated_bytes ? PERIOD_MS : -1;
}
