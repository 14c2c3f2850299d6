// The steps that filter a thread's rows, and find their cells.
#pragma once

#include "gpu/cuda/sweep/share.cuh"
#include "gpu/steps/cells.hpp"

namespace sweep
{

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
INLINE void take_row_step_in(Share<Word> &share, const Word *b, unsigned extra)
{
    Word *a = share.a;
    if constexpr (Operation == GPU_FILTER) {
        const T low = read<T>(share.constant(extra)), high = read<T>(share.constant(extra + 1));
        EACH(index, LENGTH<Word>)
        {
            if (!(read<T>(a[index]) >= low && read<T>(a[index]) <= high))
                share.kept &= ~(1U << index);
        }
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
        const gpu::CellStep<Operation, T> step(share.constants(0), extra);
        EACH(index, LENGTH<Word>)
        a[index] = write<Word>(step(read<gpu::CellOperand<Operation, T>>(a[index]), b[index]));
    }
}

#define ROW_CLASS_CASE(constant, type)                                                             \
    if constexpr (gpu::HAS_CLASS<Operation, type> && sizeof(type) <= sizeof(Word)) {               \
        if (step.dtype() == constant)                                                              \
            return take_row_step_in<Operation, type>(share, b, step.extra());                      \
    }

template <gpu_operation Operation, typename Word>
INLINE void take_row_step(Share<Word> &share, [[maybe_unused]] const Word *b,
                          [[maybe_unused]] Step step)
{
    if constexpr (Operation == GPU_UNFILTER) {
        share.kept = (1U << share.count) - 1;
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
