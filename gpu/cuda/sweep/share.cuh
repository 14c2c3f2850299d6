// One thread's share of a tile. It holds 64 bytes of values in registers, so a step is decoded once
// for 16 of them, or for 8 in a wide pass. A Word holds a value of any class in its low bytes.
#pragma once

#include "gpu/cuda/kernels.h"
#include "gpu/steps/arithmetic.hpp"

#define EACH(index, count) _Pragma("unroll") for (unsigned index = 0; index < (count); index++)
#define INLINE __device__ __forceinline__

namespace sweep
{

constexpr unsigned WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// A warp takes one stretch of the tile. Each thread has PACKS packs of it, a warp's width apart.
constexpr unsigned PACKS = GPU_SLOT_BYTES / GPU_ALIGNMENT_BYTES;
template <typename Word> constexpr unsigned PACK_LENGTH = GPU_ALIGNMENT_BYTES / sizeof(Word);
template <typename Word> constexpr unsigned LENGTH = PACKS *PACK_LENGTH<Word>;
template <typename Word> constexpr unsigned STRIDE = WARP *PACK_LENGTH<Word>;
template <typename Word> constexpr unsigned TILE_LENGTH = GPU_TILE_BYTES / sizeof(Word);

template <typename Word, typename Element = Word>
struct alignas(PACK_LENGTH<Word> * sizeof(Element)) Pack {
    Element elements[PACK_LENGTH<Word>];
};

// The threads' slots, their partials, what passed their filters, and then the block's tallies.
extern __shared__ uint4 block_memory[];

INLINE unsigned lane()
{
    return threadIdx.x % WARP;
}

// The compiler then keeps the value in a register, and does not work it out again at every step.
INLINE unsigned keep(unsigned value)
{
    return __shfl_sync(ALL_LANES, value, lane());
}

template <typename T, typename Word> INLINE T read(Word word)
{
    if constexpr (gpu::IS_REAL<T>)
        return gpu::reinterpret<T>(word);
    else
        return T(word);
}

template <typename Word, typename T> INLINE Word write(T value)
{
    if constexpr (gpu::IS_REAL<T>)
        return gpu::reinterpret<Word>(value);
    else
        return Word(gpu::wrapping(value));
}

template <typename Word> __host__ __device__ constexpr bool fills_word(unsigned dtype)
{
    return sizeof(Word) == sizeof(uint32_t)
               ? dtype == GPU_FLOAT32 || dtype == GPU_INT32
               : dtype == GPU_FLOAT64 || dtype == GPU_INT64 || dtype == GPU_UINT64;
}

template <typename Word, typename Element>
INLINE void unpack(const Pack<Word, Element> values, unsigned pack, Word *into)
{
    EACH(index, PACK_LENGTH<Word>) into[pack * PACK_LENGTH<Word> + index] = values.elements[index];
}

// A gpu_step in two registers. Taken apart by bytes, it would cost a score of instructions at every
// step.
struct Step {
    uint2 words;

    template <size_t Offset> INLINE unsigned byte() const
    {
        return __byte_perm(Offset < 4 ? words.x : words.y, 0, 0x4440 + Offset % 4);
    }

#define STEP_MEMBER(name, member)                                                                  \
    INLINE unsigned name() const                                                                   \
    {                                                                                              \
        return byte<offsetof(gpu_step, member)>();                                                 \
    }
    STEP_MEMBER(operation, operation)
    STEP_MEMBER(dtype, dtype)
    STEP_MEMBER(save_slot, save_slot)
    STEP_MEMBER(extra, extra)
    STEP_MEMBER(a_origin, a.origin)
    STEP_MEMBER(a_index, a.index)
    STEP_MEMBER(b_origin, b.origin)
    STEP_MEMBER(b_index, b.index)
};

template <typename Word> struct Share {
    const gpu_row &row;
    const gpu_word *words;
    unsigned own_slots; // addresses in shared memory
    unsigned own_partials;
    size_t offset;  // of its first element in the piece
    unsigned count; // of its elements that exist
    unsigned kept;  // a bit for each that exists, and has passed the filters
    unsigned is_first_tile;
    Word a[LENGTH<Word>]{}; // the accumulator

    INLINE Share(const gpu_row &own_row, const gpu_word *all_words) : row(own_row), words(all_words)
    {
        const unsigned memory = __cvta_generic_to_shared(block_memory);
        own_slots = keep(memory + ((threadIdx.x - lane()) * PACKS + lane()) * sizeof(Pack<Word>));
        own_partials =
            keep(memory + row.slot_count * GPU_TILE_BYTES + threadIdx.x * sizeof(uint64_t));
    }

    // `length` of the tile's elements exist.
    INLINE void enter(size_t tile_offset, unsigned length, bool is_first)
    {
        const unsigned own_start =
            (threadIdx.x - lane()) * LENGTH<Word> + lane() * PACK_LENGTH<Word>;
        const unsigned rest = min(length - min(length, own_start), PACKS * STRIDE<Word>);
        offset = tile_offset + own_start;
        count =
            rest / STRIDE<Word> * PACK_LENGTH<Word> + min(rest % STRIDE<Word>, PACK_LENGTH<Word>);
        kept = (1U << count) - 1;
        is_first_tile = keep(is_first);
    }

    // Of an element from the thread's first.
    INLINE static unsigned distance(unsigned index)
    {
        return index / PACK_LENGTH<Word> * STRIDE<Word> + index % PACK_LENGTH<Word>;
    }

    INLINE bool has(unsigned pack) const
    {
        return pack * PACK_LENGTH<Word> < count;
    }

    // A warp's part of a slot is in one piece.
    INLINE Pack<Word> *slot(unsigned number) const
    {
        return static_cast<Pack<Word> *>(
            __cvta_shared_to_generic(own_slots + number * GPU_TILE_BYTES));
    }

    template <typename Element> INLINE Element *place(unsigned number) const
    {
        void *address = words[row.addresses_at + number].d_address;
        __builtin_assume(__isGlobal(address));
        return static_cast<Element *>(address);
    }

    INLINE const gpu_number *constants(unsigned first) const
    {
        return &words[row.constants_at + first].constant;
    }

    INLINE Word constant(unsigned number) const
    {
        return Word(words[row.constants_at + number].constant.bits);
    }

    template <typename Element = Word> INLINE Pack<Word, Element> packed(unsigned pack) const
    {
        Pack<Word, Element> values;
        EACH(index, PACK_LENGTH<Word>)
        values.elements[index] = Element(a[pack * PACK_LENGTH<Word> + index]);
        return values;
    }

    // IsFresh sets even the elements that do not exist, so that no old ones stay alive in
    // registers.
    template <bool IsFresh> INLINE void fetch(unsigned origin, unsigned number, Word *into) const
    {
        if (origin == GPU_FROM_PLACE) {
            const auto *packs = reinterpret_cast<Pack<Word> *>(place<Word>(number) + offset);
            if (IsFresh)
                EACH(index, LENGTH<Word>) into[index] = 0;
            EACH(pack, PACKS)
            {
                if (has(pack))
                    unpack(packs[pack * WARP], pack, into);
            }
        } else if (origin == GPU_FROM_SLOT) {
            EACH(pack, PACKS) unpack(slot(number)[pack * WARP], pack, into);
        } else {
            const Word value = constant(number);
            EACH(index, LENGTH<Word>) into[index] = value;
        }
    }

    INLINE void save(unsigned number) const
    {
        EACH(pack, PACKS) slot(number)[pack * WARP] = packed(pack);
    }

    // A bit for each of the thread's elements that exists and is true.
    INLINE unsigned bits_of(const Word *conditions) const
    {
        unsigned bits = 0;
        // Those that do not exist may hold anything, but it carries only into higher bits.
        EACH(index, LENGTH<Word>) bits += unsigned(conditions[index]) << index;
        return bits & ((1U << count) - 1);
    }
};

} // namespace sweep
