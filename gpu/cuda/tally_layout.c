#include "gpu/cuda/tally_layout.h"

enum {
    MOST_BYTES = GPU_THREAD_MEMORY_BYTES * GPU_BLOCK_THREADS,
    /* With more, fewer blocks run at once. */
    THRIFTY_BYTES = GPU_MULTIPROCESSOR_BYTES / GPU_ROW_BLOCKS_PER_MULTIPROCESSOR,
    SMALLEST_CACHE = GPU_TALLY_CACHED + 5,
    LARGEST_CACHE = GPU_TALLY_CACHED + 11,
    COPY_FOR_EACH_LANE = 5,
    COPY_FOR_EACH_THREAD = 7,
};
_Static_assert(1 << COPY_FOR_EACH_THREAD == GPU_BLOCK_THREADS, "it needs no atomics");
_Static_assert(GPU_MAX_TALLIES * 12 << (SMALLEST_CACHE - GPU_TALLY_CACHED) <=
                   GPU_LEAST_TALLY_BYTES * GPU_BLOCK_THREADS,
               "the smallest caches always fit");

struct sharing {
    const struct gpu_pass *pass;
    struct gpu_tally_layout *layouts;
    size_t bytes;
};

static size_t measure(const struct gpu_tally *tally, unsigned shift)
{
    size_t bytes = shift >= GPU_TALLY_CACHED
                       ? (sizeof(uint64_t) + sizeof(uint32_t)) << (shift - GPU_TALLY_CACHED)
                   : tally->operation == GPU_TALLY_COUNT
                       ? ((size_t)tally->cell_count + 1) * sizeof(uint32_t)
                       : tally->cell_count * sizeof(uint64_t) << shift;
    return size_round_up(bytes, GPU_ALIGNMENT_BYTES);
}

/* Gives the tally that layout, unless the block would then need more than the limit, and more than
 * it does now. */
static bool change(struct sharing *sharing, size_t number, unsigned shift, size_t limit_bytes)
{
    const struct gpu_tally *tally = &sharing->pass->tallies[number];
    size_t bytes =
        sharing->bytes - measure(tally, sharing->layouts[number].shift) + measure(tally, shift);
    if (bytes > size_max(limit_bytes, sharing->bytes))
        return false;
    sharing->bytes = bytes;
    sharing->layouts[number].shift = (uint8_t)shift;
    return true;
}

static void sort_by_size(const struct gpu_pass *pass, size_t *order)
{
    for (size_t number = 0; number < pass->tally_count; number++) {
        size_t rank = number;
        for (; rank > 0 &&
               pass->tallies[order[rank - 1]].cell_count > pass->tallies[number].cell_count;
             rank--)
            order[rank] = order[rank - 1];
        order[rank] = number;
    }
}

/* Doubles each in turn, while there is room. */
static void spend_rest(struct sharing *sharing, size_t limit_bytes)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t number = 0; number < sharing->pass->tally_count; number++) {
            unsigned shift = sharing->layouts[number].shift;
            bool gains = shift >= GPU_TALLY_CACHED
                             ? shift < LARGEST_CACHE
                             : shift < COPY_FOR_EACH_LANE &&
                                   sharing->pass->tallies[number].operation == GPU_TALLY_SUM;
            has_grown |= gains && change(sharing, number, shift + 1, limit_bytes);
        }
    }
}

size_t gpu_cuda_lay_out_tallies(const struct gpu_pass *pass, struct gpu_tally_layout *layouts)
{
    size_t first_byte = gpu_pass_thread_bytes(pass) * GPU_BLOCK_THREADS;
    struct sharing sharing = {pass, layouts, first_byte};
    size_t order[GPU_MAX_TALLIES];
    sort_by_size(pass, order);
    for (size_t number = 0; number < pass->tally_count; number++) {
        const struct gpu_tally *tally = &pass->tallies[number];
        layouts[number] =
            (struct gpu_tally_layout){tally->cell_count, 0, tally->place, SMALLEST_CACHE};
        sharing.bytes += measure(tally, SMALLEST_CACHE);
    }
    for (size_t rank = 0; rank < pass->tally_count; rank++)
        change(&sharing, order[rank], 0, MOST_BYTES);
    for (size_t rank = 0; rank < pass->tally_count; rank++) {
        if (layouts[order[rank]].shift == 0 &&
            pass->tallies[order[rank]].operation != GPU_TALLY_COUNT)
            change(&sharing, order[rank], COPY_FOR_EACH_THREAD, MOST_BYTES);
    }
    spend_rest(&sharing, THRIFTY_BYTES);
    for (size_t number = 0; number < pass->tally_count; number++) {
        layouts[number].offset_bytes = (uint16_t)first_byte;
        first_byte += measure(&pass->tallies[number], layouts[number].shift);
    }
    return size_max(sharing.bytes, 1);
}
