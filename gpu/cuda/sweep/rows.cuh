// The steps that filter a thread's rows, and find their cells.
#pragma once

#include "gpu/cuda/sweep/share.cuh"
#include "gpu/steps/cells.hpp"

namespace sweep
{

// A bit for each of the thread's rows that passed the filter.
template <typename Word> INLINE uint16_t &passed(const Share<Word> &share, unsigned filter)
{
    return reinterpret_cast<uint16_t *>(
        reinterpret_cast<char *>(block_memory) + share.row.slot_count * GPU_TILE_BYTES +
        share.row.reduction_count * sizeof(gpu_partial) *
            GPU_BLOCK_THREADS)[filter * GPU_BLOCK_THREADS + threadIdx.x];
}

// One division for all of the thread's rows, and by a reciprocal.
template <typename Word> INLINE void number_runs(Share<Word> &share, const gpu_number *constants)
{
    const int64_t run_length = constants[0].integer;
    const int64_t first = share.row.first + share.offset;
    unsigned run = double(first) * constants[1].real;
    int64_t before = first - run * run_length;
    const int correction = (before >= run_length) - (before < 0);
    run += correction;
    before -= correction * run_length;
    if (run_length >= PACKS * STRIDE<Word>) {
        const unsigned rest = min(run_length - before, int64_t{PACKS * STRIDE<Word>});
        EACH(index, LENGTH<Word>) share.a[index] = run + (share.distance(index) >= rest);
    } else {
        const float middle = float(int(before)) + 0.5F, reciprocal = constants[1].real;
        EACH(index, LENGTH<Word>)
        share.a[index] = run + unsigned((middle + share.distance(index)) * reciprocal);
    }
}

template <gpu_operation Operation, typename T, typename Word>
INLINE void take_row_step_in(Share<Word> &share, const Word *b, Step step)
{
    const unsigned extra = step.extra();
    Word *a = share.a;
    if constexpr (Operation == GPU_FILTER) {
        const T low = read<T>(share.constant(extra)), high = read<T>(share.constant(extra + 1));
        unsigned bits = ~0U;
        EACH(index, LENGTH<Word>)
        {
            if (!(read<T>(a[index]) >= low && read<T>(a[index]) <= high))
                bits &= ~(1U << index);
        }
        passed(share, step.b_index()) = bits;
        share.kept &= bits;
    } else if constexpr (Operation == GPU_LOOKUP) {
        const unsigned *table = share.template place<unsigned>(extra);
        EACH(index, LENGTH<Word>)
        a[index] = unsigned(a[index]) < unsigned(b[0]) ? table[unsigned(a[index])]
                                                       : unsigned(gpu::NO_CELL);
    } else if constexpr (Operation == GPU_SEARCH) {
        const T *table = share.template place<T>(extra);
        EACH(index, LENGTH<Word>)
        a[index] = unsigned(b[0]) ? unsigned(gpu::search(table, b[0], read<T>(a[index])))
                                  : unsigned(gpu::NO_CELL);
    } else {
        const gpu::CellStep<Operation, T> find(share.constants(0), extra);
        EACH(index, LENGTH<Word>)
        a[index] = write<Word>(find(read<gpu::CellOperand<Operation, T>>(a[index]), b[index]));
    }
}

#define ROW_CLASS_CASE(constant, type)                                                             \
    if constexpr (gpu::HAS_CLASS<Operation, type> && sizeof(type) <= sizeof(Word)) {               \
        if (step.dtype() == constant)                                                              \
            return take_row_step_in<Operation, type>(share, b, step);                              \
    }

template <gpu_operation Operation, typename Word>
INLINE void take_row_step(Share<Word> &share, [[maybe_unused]] const Word *b,
                          [[maybe_unused]] Step step)
{
    if constexpr (Operation == GPU_REFILTER) {
        share.kept = (1U << share.count) - 1;
#pragma unroll 1
        for (unsigned bits = step.extra() << 8 | step.b_index(); bits; bits &= bits - 1)
            share.kept &= passed(share, __ffs(bits) - 1);
    } else if constexpr (Operation == GPU_MASK) {
        const Word filler = share.constant(step.extra());
        EACH(index, LENGTH<Word>)
        share.a[index] = share.kept >> index & 1 ? share.a[index] : filler;
    } else if constexpr (Operation == GPU_RUN) {
        number_runs(share, share.constants(step.extra()));
    } else {
        GPU_CLASSES(ROW_CLASS_CASE)
        __builtin_unreachable();
    }
}

} // namespace sweep
