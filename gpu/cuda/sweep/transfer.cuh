// Steps between the accumulator and memory of any dtype. Elements are converted in the accumulator
// and moved by their size, so that code for each dtype and code for each size need not multiply.
#pragma once

#include "gpu/cuda/sweep/share.cuh"

namespace sweep
{

#define BYTES_NIBBLE(constant, name, type, ...) | uint64_t{sizeof(type)} << 4 * constant

// Calls `function` with a value of the unsigned type that is as large as an element.
template <typename Word, typename Function> INLINE void with_size(unsigned dtype, Function function)
{
    static_assert(GPU_DTYPE_COUNT <= 16, "each has four bits");
    const unsigned bytes = (0 GPU_DTYPES(BYTES_NIBBLE)) >> 4 * dtype;
    if (bytes & sizeof(Word))
        function(Word{});
    else if (bytes & sizeof(uint8_t))
        function(uint8_t{});
    else if (sizeof(Word) == sizeof(uint32_t) || bytes & sizeof(uint16_t))
        function(uint16_t{});
    else
        function(uint32_t{});
}

// Whether an element's bits differ from the low bits of its value.
template <gpu_dtype Dtype>
constexpr bool IS_ENCODED = gpu::IS_REAL<gpu::Computed<Dtype>> && !gpu::IS_REAL<gpu::Stored<Dtype>>;

#define ENCODED_BIT(constant, ...) | unsigned{IS_ENCODED<constant>} << constant

INLINE bool is_encoded(unsigned dtype)
{
    return (0 GPU_DTYPES(ENCODED_BIT)) >> dtype & 1;
}

#define ENCODE_CASE(constant, ...)                                                                 \
    if constexpr (IS_ENCODED<constant>) {                                                          \
        if (dtype == constant)                                                                     \
            EACH(index, LENGTH<Word>) a[index] = gpu::narrow<constant>(read<float>(a[index]));     \
    }

template <typename Word> INLINE void encode(unsigned dtype, Word *a)
{
    GPU_DTYPES(ENCODE_CASE)
}

#define DECODE_CASE(constant, name, type, ...)                                                     \
    case constant:                                                                                 \
        if constexpr ((IsAny || IS_ENCODED<constant>)&&sizeof(type) <                              \
                          sizeof(gpu::Computed<constant>) &&                                       \
                      sizeof(gpu::Computed<constant>) <= sizeof(Word))                             \
            EACH(index, LENGTH<Word>)                                                              \
        a[index] = write<Word>(gpu::widen<constant>(type(a[index])));                              \
        return;

// It reads only the bytes that an element has. Without IsAny, the dtype is an encoded one.
template <bool IsAny, typename Word> INLINE void decode(unsigned dtype, Word *a)
{
    switch (dtype) {
        GPU_DTYPES(DECODE_CASE)
    }
}

// Widens the element that begins at a byte of the word, in one instruction.
template <typename Element> INLINE unsigned extract(unsigned word, unsigned byte, bool is_signed)
{
    constexpr unsigned ZEROS = 4, SIGN = 8; // a selector's codes for a byte
    const unsigned last = byte + sizeof(Element) - 1;
    const unsigned own = sizeof(Element) == 1 ? byte : last << 4 | byte;
    const unsigned rest = sizeof(Element) == 1 ? 0x1110 : 0x1100;
    asm("prmt.b32 %0, %0, 0, %1;"
        : "+r"(word)
        : "r"(own | rest * (is_signed ? SIGN | last : ZEROS)));
    return word;
}

// An integer of one or two bytes needs no decoding after it.
template <typename Element, typename Word>
INLINE void load(Share<Word> &share, unsigned number, bool is_signed)
{
    using Elements = Pack<Word, Element>;
    const Element *first = share.template place<Element>(number) + share.offset;
    if (reinterpret_cast<uintptr_t>(first) % sizeof(Elements) != 0) {
        EACH(index, LENGTH<Word>)
        share.a[index] = index < share.count ? first[share.distance(index)] : 0;
        if constexpr (sizeof(Element) < sizeof(unsigned))
            EACH(index, LENGTH<Word>)
        share.a[index] = extract<Element>(share.a[index], 0, is_signed);
        return;
    }
    // As plain words first, so that all of the loads are under way before any is taken apart.
    using Bits = std::conditional_t<
        sizeof(Elements) == 16, uint4,
        std::conditional_t<sizeof(Elements) == 8, uint2,
                           std::conditional_t<sizeof(Elements) == 4, uint32_t, uint16_t>>>;
    Bits packs[PACKS];
    EACH(pack, PACKS)
    packs[pack] = share.has(pack) ? reinterpret_cast<const Bits *>(first)[pack * WARP] : Bits{};
    if constexpr (sizeof(Element) < sizeof(unsigned)) {
        EACH(index, LENGTH<Word>)
        {
            const unsigned byte = index % PACK_LENGTH<Word> * sizeof(Element);
            const uint2 words = gpu::reinterpret<uint2>(packs[index / PACK_LENGTH<Word>]);
            share.a[index] = extract<Element>(byte < 4 ? words.x : words.y, byte % 4, is_signed);
        }
    } else {
        EACH(pack, PACKS) unpack(gpu::reinterpret<Elements>(packs[pack]), pack, share.a);
    }
}

template <typename Element, typename Word>
INLINE void store(const Share<Word> &share, unsigned number)
{
    auto *packs = reinterpret_cast<Pack<Word, Element> *>(share.template place<Element>(number) +
                                                          share.offset);
    EACH(pack, PACKS)
    {
        if (share.has(pack))
            packs[pack * WARP] = share.template packed<Element>(pack);
    }
}

template <typename Element, typename Word>
INLINE void gather(Share<Word> &share, unsigned number, uint64_t end)
{
    const Element *vector = share.template place<Element>(number);
    EACH(index, LENGTH<Word>)
    {
        const uint64_t from = share.a[index] + (int64_t(share.a[index]) < 0 ? end : 0);
        share.a[index] = index < share.count && from < end ? vector[from] : 0;
    }
}

// The element of a place of runs that belongs to the warp's first.
template <typename Word> INLINE int64_t *first_run(const Share<Word> &share, unsigned number)
{
    return share.template place<int64_t>(number) +
           (share.row.first + share.offset - lane() * PACK_LENGTH<Word>) / GPU_RUN_LENGTH;
}

// A byte for each pack: how many of its bits are set. A warp's sums still fit.
template <typename Word> INLINE unsigned count_packs(unsigned bits)
{
    unsigned counts = 0;
    EACH(pack, PACKS)
    counts += __popc(bits & ((1U << PACK_LENGTH<Word>)-1) << pack * PACK_LENGTH<Word>) << 8 * pack;
    return counts;
}

template <typename Word> INLINE void count_runs(const Share<Word> &share, unsigned number)
{
    constexpr unsigned RUN_PACKS = GPU_RUN_LENGTH / STRIDE<Word>;
    unsigned counts = count_packs<Word>(share.bits_of(share.a));
    EACH(round, 5) counts += __shfl_xor_sync(ALL_LANES, counts, 1 << round);
    int64_t *runs = first_run(share, number);
    EACH(run, PACKS / RUN_PACKS)
    {
        unsigned sum = 0;
        EACH(pack, RUN_PACKS) sum += counts >> 8 * (run * RUN_PACKS + pack) & 0xff;
        if (lane() == 0 && share.has(run * RUN_PACKS))
            runs[run] = sum;
    }
}

// Closes up the warp's chosen elements in a slot, and returns how many there are.
template <typename Word>
INLINE unsigned close_up(const Share<Word> &share, unsigned bits, Word *chosen)
{
    const unsigned own = count_packs<Word>(bits);
    unsigned through = own;
    EACH(round, 5)
    {
        const unsigned lower = __shfl_up_sync(ALL_LANES, through, 1 << round);
        through += lane() >= 1 << round ? lower : 0;
    }
    const unsigned totals = __shfl_sync(ALL_LANES, through, WARP - 1);
    unsigned total = 0;
    __syncwarp();
    EACH(pack, PACKS)
    {
        Word *next = chosen + total + ((through - own) >> 8 * pack & 0xff);
        EACH(element, PACK_LENGTH<Word>)
        {
            if (bits >> (pack * PACK_LENGTH<Word> + element) & 1)
                *next++ = share.a[pack * PACK_LENGTH<Word> + element];
        }
        total += totals >> 8 * pack & 0xff;
    }
    __syncwarp();
    return total;
}

// By way of shared memory, so that the warp writes whole lines.
template <typename Word> INLINE void compact(const Share<Word> &share, Step step, unsigned bits)
{
    const int64_t start =
        __any_sync(ALL_LANES, share.count > 0) ? *first_run(share, step.extra() + 1) : 0;
    Word *chosen = (share.slot(step.save_slot()) - lane())->elements;
    const unsigned total = close_up(share, bits, chosen);
    with_size<Word>(step.dtype(), [&](auto element) {
        auto *out = share.template place<decltype(element)>(step.extra()) + start;
#pragma unroll 4
        for (int index = int(lane()) - int(start % WARP); index < int(total); index += WARP) {
            if (index >= 0)
                out[index] = chosen[index];
        }
    });
    __syncwarp();
}

// LOAD, STORE, NARROW, GATHER or COMPACT.
template <gpu_operation Operation, typename Word>
INLINE void transfer(Share<Word> &share, const Word *b, Step step)
{
    constexpr bool READS = Operation == GPU_LOAD || Operation == GPU_GATHER;
    const unsigned dtype = step.dtype();
    if (Operation == GPU_STORE && fills_word<Word>(dtype))
        return store<Word>(share, step.extra());
    if (!READS && is_encoded(dtype))
        encode(dtype, share.a);
    if constexpr (Operation == GPU_COMPACT)
        compact(share, step, share.bits_of(b));
    with_size<Word>(dtype, [&](auto element) {
        using Element = decltype(element);
        if constexpr (Operation == GPU_LOAD)
            load<Element>(share, step.extra(), dtype == GPU_INT8 || dtype == GPU_INT16);
        else if constexpr (Operation == GPU_STORE && sizeof(Element) < sizeof(Word))
            store<Element>(share, step.extra());
        else if constexpr (Operation == GPU_GATHER)
            gather<Element>(share, step.extra(), b[0]);
    });
    if (Operation == GPU_LOAD && dtype != GPU_BOOL && !is_encoded(dtype))
        return;
    if (READS || Operation == GPU_NARROW || is_encoded(dtype))
        decode<READS || Operation == GPU_NARROW>(dtype, share.a);
}

} // namespace sweep
