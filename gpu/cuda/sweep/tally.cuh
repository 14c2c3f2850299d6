// Tallies: a block gathers its rows in shared memory, and adds that to the tables at its end.
// kernels.h describes the layouts.
#pragma once

#include "gpu/cuda/sweep/share.cuh"
#include "gpu/steps/cells.hpp"
#include "gpu/steps/reduction.hpp"

namespace sweep
{

using gpu::Growth;

// What a block adds up in. 32 bits have atomics of their own in shared memory, and lie in the low
// half of a cell.
template <typename Growing, typename Word>
using Addend = std::conditional_t<Growing::KIND == Growth::COUNT ||
                                      (Growing::KIND == Growth::MAXIMUM && sizeof(Word) == 4),
                                  unsigned, typename Growing::Cell>;

template <typename Growing, typename Value> INLINE void grow_atomically(Value *cell, Value value)
{
    if constexpr (Growing::KIND == Growth::MAXIMUM) {
        atomicMax(cell, value);
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
    } else if constexpr (Growing::KIND == Growth::REAL_SUM) {
        auto *bits = reinterpret_cast<unsigned long long *>(cell);
        for (unsigned long long seen = *bits, old = ~seen; seen != old;) {
            old = seen;
            seen = atomicCAS(bits, old, __double_as_longlong(__longlong_as_double(old) + value));
        }
#endif
    } else {
        atomicAdd(cell, value);
    }
}

template <typename Growing, typename Word> struct BlockTally {
    using Cell = typename Growing::Cell;
    using Value = Addend<Growing, Word>;

    unsigned cell_count;
    unsigned shift;
    bool is_cached;
    Cell *cells;
    Cell *table;

    INLINE BlockTally(const Share<Word> &share, unsigned number)
    {
        const gpu_tally_layout layout = share.words[share.row.steps_at - 1 - number].tally;
        cell_count = layout.cell_count;
        shift = layout.shift % GPU_TALLY_CACHED;
        is_cached = layout.shift >= GPU_TALLY_CACHED;
        cells =
            reinterpret_cast<Cell *>(reinterpret_cast<char *>(block_memory) + layout.offset_bytes);
        table = share.template place<Cell>(layout.place);
    }

    // A tag is a cell's number plus one. A cell claims its line by coming twice with no other in
    // between, which favours the commonest.
    static constexpr unsigned CLAIMED = 1U << 31;

    INLINE unsigned *tags() const
    {
        return reinterpret_cast<unsigned *>(cells + (1U << shift));
    }

    INLINE Value *own_copy(unsigned cell) const
    {
        return reinterpret_cast<Value *>(cells + (cell << shift) +
                                         (threadIdx.x & ((1U << shift) - 1)));
    }

    INLINE void add(unsigned cell, Value value) const
    {
        Value *own = own_copy(cell);
        if (is_cached) {
            const unsigned line = cell * 0x9e3779b1 >> (32 - shift);
            const unsigned tag = static_cast<volatile unsigned *>(tags())[line];
            if (tag < CLAIMED)
                atomicCAS(tags() + line, tag, tag == cell + 1 ? tag + CLAIMED : cell + 1);
            if (tag != cell + 1 + CLAIMED)
                return grow_atomically<Growing>(table + cell, Cell(value));
            own = reinterpret_cast<Value *>(cells + line);
        }
        grow_atomically<Growing>(own, value);
    }

    INLINE void close() const
    {
        const unsigned copies = is_cached ? 1 : 1U << shift;
        const unsigned count = is_cached ? 1U << shift : cell_count;
#pragma unroll 1
        for (unsigned line = threadIdx.x; line < count; line += GPU_BLOCK_THREADS) {
            Cell total = 0;
            if (Growing::KIND == Growth::COUNT && !is_cached) {
                total = reinterpret_cast<const unsigned *>(cells)[line];
            } else {
                // Each thread starts at a copy of its own, in a bank of its own.
                for (unsigned copy = 0; copy < copies; copy++)
                    total =
                        Growing::grow(total, cells[line * copies + ((line + copy) & (copies - 1))]);
            }
            if (total != 0)
                grow_atomically<Growing>(table + (is_cached ? tags()[line] - CLAIMED - 1 : line),
                                         total);
        }
    }
};

// In a wide pass, `b` has been widened already.
template <typename Growing, typename Word> INLINE Addend<Growing, Word> read_addend(Word b)
{
    if constexpr (Growing::KIND == Growth::COUNT)
        return 1;
    else if constexpr (sizeof(Word) == sizeof(uint64_t))
        return read<typename Growing::Cell>(b);
    else
        return Growing::widen(
            read<std::conditional_t<Growing::KIND == Growth::REAL_SUM, float, int32_t>>(b));
}

// The lanes that hold the same cell.
INLINE unsigned find_peers([[maybe_unused]] unsigned cell)
{
#if __CUDA_ARCH__ >= 700
    return __match_any_sync(ALL_LANES, cell);
#else
    return 1U << lane();
#endif
}

// Every lane gets the whole.
template <typename Growing, typename Value> INLINE Value grow_over_warp(Value own)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<Value, unsigned>)
        own = Growing::KIND == Growth::MAXIMUM ? __reduce_max_sync(ALL_LANES, own)
                                               : __reduce_add_sync(ALL_LANES, own);
    else
#endif
        EACH(round, 5) own = Growing::grow(own, __shfl_xor_sync(ALL_LANES, own, 1 << round));
    return own;
}

// Atomics on one cell take turns. So the warp looks for cells that many of its rows have, as in
// sorted or skewed data, and adds those rows up first. Returns a bit for each row that is left.
template <typename Growing, typename Word>
INLINE unsigned add_crowds(const Share<Word> &share, const Word *b,
                           const BlockTally<Growing, Word> &tally)
{
    constexpr unsigned MOST_CROWDS = 4, SMALLEST_CROWD = 3;
    const unsigned smallest = SMALLEST_CROWD << (tally.is_cached ? 0 : tally.shift);
    const Word *a = share.a;
    unsigned left = share.kept;
    EACH(index, LENGTH<Word>)
    {
        if (unsigned(a[index]) >= tally.cell_count)
            left &= ~(1U << index);
    }
#pragma unroll 1
    for (unsigned round = 0; round < MOST_CROWDS && smallest <= WARP; round++) {
        unsigned sample = ~lane();
        EACH(index, LENGTH<Word>) sample = left >> index & 1 ? unsigned(a[index]) : sample;
        const unsigned crowded = __ballot_sync(ALL_LANES, __popc(find_peers(sample)) >= smallest);
        if (!crowded)
            break;
        const unsigned cell = __shfl_sync(ALL_LANES, sample, __ffs(crowded) - 1);
        Addend<Growing, Word> total = 0;
        EACH(index, LENGTH<Word>)
        {
            if (left >> index & 1 && unsigned(a[index]) == cell) {
                total = Growing::grow(total, read_addend<Growing>(b[index]));
                left &= ~(1U << index);
            }
        }
        total = grow_over_warp<Growing>(total);
        if (lane() == 0)
            tally.add(cell, total);
        if (!__any_sync(ALL_LANES, left))
            break;
    }
    return left;
}

template <typename Growing, typename Word>
INLINE void tally_as(const Share<Word> &share, const Word *b, unsigned number)
{
    const BlockTally<Growing, Word> tally(share, number);
    const Word *a = share.a;
    if (Growing::KIND == Growth::COUNT && !tally.is_cached) {
        // The hardware joins a warp's increments of one address by itself. A top bit sends a row
        // that is left out to the last cell.
        const unsigned dropped = ~share.kept;
        EACH(index, LENGTH<Word>)
        atomicAdd(
            reinterpret_cast<unsigned *>(tally.cells) +
                min(unsigned(a[index]) | (dropped << (31 - index) & 1U << 31), tally.cell_count),
            1);
    } else if (Growing::KIND != Growth::COUNT && !tally.is_cached &&
               1U << tally.shift == GPU_BLOCK_THREADS) {
        EACH(index, LENGTH<Word>)
        {
            auto *own = reinterpret_cast<Addend<Growing, Word> *>(
                tally.cells + threadIdx.x + unsigned(a[index]) * GPU_BLOCK_THREADS);
            if (share.kept >> index & 1 && unsigned(a[index]) < tally.cell_count)
                *own = Growing::grow(*own, read_addend<Growing>(b[index]));
        }
    } else if (const unsigned left = add_crowds(share, b, tally)) {
        EACH(index, LENGTH<Word>)
        {
            if (left >> index & 1)
                tally.add(a[index], read_addend<Growing>(b[index]));
        }
    }
    __syncwarp();
}

// Whether all of the warp's rows are kept and have one cell, as in a long run.
template <typename Word> INLINE bool is_uniform(const Share<Word> &share)
{
    const unsigned cell = __shfl_sync(ALL_LANES, unsigned(share.a[0]), 0);
    unsigned differences = share.kept ^ ((1U << LENGTH<Word>)-1);
    EACH(index, LENGTH<Word>) differences |= unsigned(share.a[index]) ^ cell;
    return __all_sync(ALL_LANES, differences == 0);
}

// Turns `b` into its ORDER. If the rows are uniform, only their extreme, in b[0], needs that.
template <typename T, typename Word> INLINE void order(Word *b, bool is_minimum, bool are_uniform)
{
    const gpu::CellStep<GPU_ORDER, T> step(nullptr, is_minimum);
    if (!are_uniform) {
        EACH(index, LENGTH<Word>) b[index] = step(read<T>(b[index]), 0);
        return;
    }
    T extreme = read<T>(b[0]);
    if (is_minimum)
        EACH(index, LENGTH<Word>) extreme = gpu::combine<GPU_MIN>(extreme, read<T>(b[index]));
    else
        EACH(index, LENGTH<Word>) extreme = gpu::combine<GPU_MAX>(extreme, read<T>(b[index]));
    b[0] = step(extreme, 0);
}

#define ORDER_CASE(constant, type)                                                                 \
    if constexpr (sizeof(type) <= sizeof(Word)) {                                                  \
        if (step.dtype() == constant)                                                              \
            order<type>(b, step.operation() == GPU_TALLY_MIN, are_uniform);                        \
    }

template <typename Word> INLINE void tally_extreme(const Share<Word> &share, Word *b, Step step)
{
    using Growing = gpu::Growing<Growth::MAXIMUM>;
    const bool are_uniform = is_uniform(share);
    GPU_CLASSES(ORDER_CASE)
    if (!are_uniform)
        return tally_as<Growing>(share, b, step.extra());
    const BlockTally<Growing, Word> tally(share, step.extra());
    const auto extreme = grow_over_warp<Growing>(Addend<Growing, Word>(b[0]));
    if (lane() == 0 && unsigned(share.a[0]) < tally.cell_count)
        tally.add(share.a[0], extreme);
    __syncwarp();
}

template <typename Word> INLINE void tally_sum(const Share<Word> &share, Word *b, Step step)
{
    if constexpr (sizeof(Word) == sizeof(uint64_t)) {
        if (step.dtype() == GPU_FLOAT32)
            EACH(index, LENGTH<Word>) b[index] = write<Word>(double(read<float>(b[index])));
        if (step.dtype() == GPU_INT32)
            EACH(index, LENGTH<Word>) b[index] = Word(int32_t(b[index]));
    }
    if (step.dtype() == GPU_FLOAT32 || step.dtype() == GPU_FLOAT64)
        tally_as<gpu::Growing<Growth::REAL_SUM>>(share, b, step.extra());
    else
        tally_as<gpu::Growing<Growth::WHOLE_SUM>>(share, b, step.extra());
}

template <typename Word> INLINE void open_tallies(const Share<Word> &share)
{
    unsigned bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    const unsigned first = share.words[share.row.steps_at - 1].tally.offset_bytes;
    for (unsigned index = first / sizeof(uint4) + threadIdx.x; index < bytes / sizeof(uint4);
         index += GPU_BLOCK_THREADS)
        block_memory[index] = {};
    __syncthreads();
}

template <typename Word> INLINE void close_tallies(const Share<Word> &share)
{
    __syncthreads();
    for (unsigned number = 0; number < share.row.step_count; number++) {
        const gpu_step step = share.words[share.row.steps_at + number].step;
        if (step.operation >= GPU_TALLY_COUNT && step.operation <= GPU_TALLY_MAX)
            gpu::with_growth(step.operation, step.dtype, [&](auto growing) {
                BlockTally<decltype(growing), Word>(share, step.extra).close();
            });
    }
}

} // namespace sweep
