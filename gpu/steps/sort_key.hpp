// What both back ends' radix sorts order elements by. A dtype is data here and no template
// argument, so that there are few sorts to compile.
#pragma once

#include "gpu/steps/values.hpp"

extern "C" {
#include "gpu/steps/routine.h"
}

namespace gpu
{

constexpr unsigned DIGIT_BITS = 8;

// Calls `visit` with an unsigned integer as wide as the dtype.
template <typename Visit> auto with_bits_of(gpu_dtype dtype, Visit visit)
{
    const size_t bytes = gpu_dtype_bytes(dtype);
    return bytes == 1   ? visit(uint8_t{})
           : bytes == 2 ? visit(uint16_t{})
           : bytes == 4 ? visit(uint32_t{})
                        : visit(uint64_t{});
}

template <typename Bits> constexpr Bits TOP_BIT = Bits(Bits{1} << (8 * sizeof(Bits) - 1));

// Turns an element's bits into a key: an unsigned integer that ascends as the result does. Equal
// elements have equal keys. The default suits an ascending sort of unsigned integers.
template <typename Bits> struct SortKey {
    Bits infinity = 0; // 0 if the dtype is no float
    Bits flipped = 0;
    bool is_bool = false;

    static SortKey of(const gpu_routine &routine)
    {
        const gpu_dtype dtype = routine.dtype;
        const uint64_t infinity = dtype == GPU_FLOAT16    ? 0x7c00
                                  : dtype == GPU_BFLOAT16 ? 0x7f80
                                  : dtype == GPU_FLOAT32  ? 0x7f800000
                                  : dtype == GPU_FLOAT64  ? 0x7ff0000000000000
                                                          : 0;
        const Bits sign = gpu_dtype_kind(dtype) == GPU_SIGNED ? TOP_BIT<Bits> : 0;
        return {Bits(infinity), Bits(routine.is_descending ? ~sign : sign), dtype == GPU_BOOL};
    }

    GPU_INLINE Bits tidy(Bits element) const
    {
        return sizeof(Bits) == 1 && is_bool ? element != 0 : element;
    }

    GPU_INLINE Bits operator()(Bits element) const
    {
        if (sizeof(Bits) == 1 || !infinity)
            return tidy(element) ^ flipped;
        // Masks take the place of branches, which random signs would defeat.
        const Bits magnitude = element & ~TOP_BIT<Bits>;
        const Bits negative = -Bits(element >= TOP_BIT<Bits>);
        const Bits key = TOP_BIT<Bits> + (magnitude ^ negative) - negative;
        return (key ^ flipped) | -Bits(magnitude > infinity);
    }
};

// An argsort sorts tags: 64 bits that hold an index above a part of its element's key. A key that
// does not fit takes several rounds, from its lowest part up. A tag's top bit is clear.
struct Tagging {
    unsigned key_bits;
    unsigned part_bits;

    explicit Tagging(const gpu_routine &routine)
        : key_bits(8 * gpu_dtype_bytes(routine.dtype)),
          part_bits(size_min(key_bits, routine.length <= size_t{1} << 31 ? 32 : 24))
    {
    }

    GPU_INLINE size_t index_of(uint64_t tag) const
    {
        return tag >> part_bits;
    }

    // The tag at `position` for the round that starts at `first_bit` of the keys.
    template <typename Bits>
    GPU_INLINE uint64_t tag(const Bits *elements, SortKey<Bits> key, unsigned first_bit,
                            const uint64_t *last_round, size_t position) const
    {
        const size_t index = first_bit ? index_of(last_round[position]) : position;
        const uint64_t part = key(elements[index]) >> first_bit;
        return index << part_bits | (part & ((uint64_t{1} << part_bits) - 1));
    }
};

} // namespace gpu
