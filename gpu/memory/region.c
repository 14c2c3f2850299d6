#include "gpu/memory/region.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/trace.h"

enum { FEWEST_SHARED_SLOTS = 8 };

static char *map_aligned(size_t bytes)
{
    char *mapping = mmap(NULL, bytes + GPU_SEGMENT_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)mapping % GPU_SEGMENT_BYTES;
    if (lead > 0)
        munmap(mapping, lead);
    munmap(mapping + lead + bytes, GPU_SEGMENT_BYTES - lead);
    madvise(mapping + lead, bytes, MADV_HUGEPAGE);
    return mapping + lead;
}

static struct gpu_region *create(size_t least_bytes)
{
    size_t bytes = size_round_up(least_bytes, GPU_SEGMENT_BYTES);
    struct gpu_region *region =
        calloc(1, sizeof *region + bytes / GPU_SEGMENT_BYTES * sizeof region->pinned[0]);
    if (!region)
        return NULL;
    region->base = map_aligned(bytes);
    if (!region->base) {
        free(region);
        return NULL;
    }
    region->bytes = bytes;
    region->begin = region->base;
    region->end = region->base + bytes;
    pthread_mutex_init(&region->pin_lock, NULL);
    return region;
}

struct gpu_region *gpu_region_create(size_t slot_bytes)
{
    size_t slot_count = slot_bytes > GPU_SHARED_SLOT_BYTES
                            ? 1
                            : size_max(FEWEST_SHARED_SLOTS, GPU_SEGMENT_BYTES / slot_bytes);
    struct gpu_region *region = create(slot_count * slot_bytes);
    if (!region)
        return NULL;
    region->slot_bytes = slot_bytes;
    region->slot_count = slot_count;
    for (size_t slot = slot_count; slot > 0; slot--)
        region->free_slots[region->free_count++] = (uint16_t)(slot - 1);
    return region;
}

struct gpu_region *gpu_region_create_on_file(int fd, size_t offset, size_t bytes)
{
    struct gpu_region *region = create(offset % GPU_SEGMENT_BYTES + bytes);
    if (!region)
        return NULL;
    region->begin += offset % GPU_SEGMENT_BYTES;
    region->end = region->begin + bytes;
    if (mmap(region->begin, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
             (off_t)offset) == region->begin)
        return region;
    munmap(region->base, region->bytes);
    free(region);
    return NULL;
}

static char *find_segment_begin(const struct gpu_region *region, size_t segment)
{
    return segment ? region->base + segment * GPU_SEGMENT_BYTES : region->begin;
}

void gpu_region_destroy(struct gpu_region *region, const struct gpu_backend *backend)
{
    for (size_t segment = 0; segment < region->bytes / GPU_SEGMENT_BYTES; segment++) {
        char *address = region->base + segment * GPU_SEGMENT_BYTES;
        struct gpu_error error;
        /* An address that CUDA still holds must never be handed out again, so it stays mapped.
         * One segment at a time, so that other threads' page faults get their turn. */
        if (!atomic_load(&region->pinned[segment]) ||
            backend->unpin(region->pin_device, find_segment_begin(region, segment), &error) ==
                GPU_OK)
            munmap(address, GPU_SEGMENT_BYTES);
    }
    pthread_mutex_destroy(&region->pin_lock);
    free(region);
}

enum gpu_status gpu_region_pin(struct gpu_region *region, const char *address,
                               const struct gpu_backend *backend, int device,
                               struct gpu_error *error)
{
    size_t segment = (size_t)(address - region->base) / GPU_SEGMENT_BYTES;
    if (!backend->pin || atomic_load(&region->pinned[segment]))
        return GPU_OK;
    enum gpu_status status = GPU_OK;
    pthread_mutex_lock(&region->pin_lock);
    if (!atomic_load(&region->pinned[segment])) {
        uint64_t range = base_trace_begin("pin");
        char *begin = find_segment_begin(region, segment);
        status = backend->pin(begin,
                              size_min(GPU_SEGMENT_BYTES - (uintptr_t)begin % GPU_SEGMENT_BYTES,
                                       (size_t)(region->end - begin)),
                              error);
        base_trace_end(range);
        if (!status) {
            region->pin_device = device;
            atomic_store(&region->pinned[segment], true);
        }
    }
    pthread_mutex_unlock(&region->pin_lock);
    return status;
}
