// SORT and ARGSORT, by CUB's radix sort. That is slow to compile, so it is built for float and
// double alone, and everything is encoded as a word of one of them. Only for floats does CUB take
// -0 and 0 as equal. It orders all other words by sign and magnitude, NaN among them.
#define CCCL_DISABLE_NVTX
#include <cub/device/device_radix_sort.cuh>

#include "gpu/cuda/routines/kernel.cuh"
#include "gpu/steps/sort_key.hpp"

namespace
{

using namespace gpu;

constexpr unsigned THREADS = 256;
constexpr unsigned PER_THREAD = 4;
constexpr size_t BUFFER_ALIGNMENT_BYTES = 256;

// A step's work is the bytes of the words that it passes over. A digit's pass cannot be divided, so
// with more words than a turn's work it is a longer turn.
constexpr size_t TURN_WORK_PER_MULTIPROCESSOR = 96 * MIB;
constexpr size_t GATHER_PASSES = 4; // that take as long as one which reads at random
constexpr size_t SLICE_LENGTH = size_t{1} << 28;

using Count = unsigned long long;

// Each of these four gives the word or the output at a position.

// A sort's words have their element in the high bits.
template <typename Bits> struct Encode {
    using Word = std::conditional_t<sizeof(Bits) == 8, uint64_t, uint32_t>;
    static constexpr unsigned SHIFT = 8 * (sizeof(Word) - sizeof(Bits));
    const Bits *d_input;
    SortKey<Bits> key;

    // Negates a float for a descending sort, and back again. A NaN becomes positive, to come last.
    static __device__ Bits orient(Bits element, SortKey<Bits> key)
    {
        const Bits magnitude = element & ~TOP_BIT<Bits>;
        return magnitude > key.infinity ? magnitude : element ^ (key.flipped & TOP_BIT<Bits>);
    }

    __device__ Word operator()(size_t position) const
    {
        const Bits element = d_input[position];
        if (key.infinity)
            return Word(orient(element, key)) << SHIFT;
        const Word high = Word(key(element)) << SHIFT;
        return high & TOP_BIT<Word> ? high ^ TOP_BIT<Word> : ~high;
    }
};

template <typename Bits> struct Decode {
    using Word = typename Encode<Bits>::Word;
    const Word *d_words;
    SortKey<Bits> key;
    // Two wide integers have the words of -0 and 0, and are left mixed. The number of negative
    // words tells where the one ends and the other begins. NULL for other dtypes.
    const Count *d_negatives;

    __device__ Bits operator()(size_t position) const
    {
        Word word = d_words[position];
        if (key.infinity)
            return Encode<Bits>::orient(Bits(word >> Encode<Bits>::SHIFT), key);
        if (d_negatives && Word(word << 1) == 0)
            word = position < *d_negatives ? TOP_BIT<Word> : 0;
        const Word high = word & TOP_BIT<Word> ? ~word : word ^ TOP_BIT<Word>;
        return Bits(high >> Encode<Bits>::SHIFT) ^ key.flipped;
    }
};

// An argsort's words are tags, which are never negative.
template <typename Bits> struct Tag {
    const Bits *d_input;
    SortKey<Bits> key;
    Tagging tagging;
    unsigned first_bit;
    const uint64_t *d_last_round;

    __device__ uint64_t operator()(size_t position) const
    {
        return tagging.tag(d_input, key, first_bit, d_last_round, position);
    }
};

struct Untag {
    const uint64_t *d_tags;
    Tagging tagging;

    __device__ uint64_t operator()(size_t position) const
    {
        return tagging.index_of(d_tags[position]);
    }
};

// Adds to `d_negatives`, unless that is NULL, the number of results whose top bit is set.
template <typename Result, typename Make>
__global__ void fill(Result *d_results, size_t first, size_t end, Make make, Count *d_negatives)
{
    first += size_t{blockIdx.x} * THREADS * PER_THREAD + threadIdx.x;
    Result results[PER_THREAD];
    GPU_UNROLL
    for (unsigned row = 0; row < PER_THREAD; row++)
        results[row] = first + row * THREADS < end ? make(first + row * THREADS) : 0;
    Count negatives = 0;
    GPU_UNROLL
    for (unsigned row = 0; row < PER_THREAD; row++) {
        if (first + row * THREADS < end)
            d_results[first + row * THREADS] = results[row];
        if (d_negatives)
            negatives += __syncthreads_count(results[row] >= TOP_BIT<Result>);
    }
    if (negatives && threadIdx.x == 0)
        atomicAdd(d_negatives, negatives);
}

// Goes through all of a routine's steps, deals them into turns, and launches those of one turn. The
// words move between a spare buffer and the output, or a second spare one if the output is
// narrower.
template <typename Word> class Steps
{
    using Real = std::conditional_t<sizeof(Word) == 8, double, float>;
    const gpu_routine &routine;
    size_t wanted_turn;
    gpu_cuda_queue queue;
    size_t turn_work;
    size_t used_bytes = 0;
    size_t turns = 1;
    size_t work = 0; // of the last turn so far
    size_t cub_bytes = 0;
    void *d_cub;
    Word *d_spare;

    void *reserve(size_t bytes)
    {
        const auto start = reinterpret_cast<uintptr_t>(routine.d_scratch);
        const size_t address = size_round_up(start + used_bytes, BUFFER_ALIGNMENT_BYTES);
        used_bytes = address + bytes - start;
        return reinterpret_cast<void *>(address);
    }

    // Whether the next step is to be launched.
    bool is_due(size_t step_work)
    {
        if (work && work + step_work > turn_work) {
            turns++;
            work = 0;
        }
        work += step_work;
        return turns - 1 == wanted_turn && !result;
    }

  public:
    cudaError_t result;
    Word *d_words;

    Steps(const gpu_routine &routine_, size_t turn, gpu_cuda_queue queue_)
        : routine(routine_), wanted_turn(turn), queue(queue_),
          turn_work(TURN_WORK_PER_MULTIPROCESSOR * size_t(queue.multiprocessor_count))
    {
        const size_t bytes = routine.length * sizeof(Word);
        const size_t element_bytes = gpu_dtype_bytes(routine.dtype);
        cub::DoubleBuffer<Real> none;
        result = cub::DeviceRadixSort::SortKeys(nullptr, cub_bytes, none, routine.length);
        d_cub = reserve(cub_bytes);
        d_spare = static_cast<Word *>(reserve(bytes));
        const bool fits = routine.operation == GPU_ARGSORT || element_bytes == sizeof(Word);
        d_words = static_cast<Word *>(fits ? routine.d_output : reserve(bytes));
    }

    gpu_needs needs() const
    {
        return {used_bytes + BUFFER_ALIGNMENT_BYTES, turns};
    }

    Count *start_count()
    {
        auto *d_count = static_cast<Count *>(reserve(sizeof(Count)));
        if (is_due(0))
            result = cudaMemsetAsync(d_count, 0, sizeof *d_count, queue.stream);
        return d_count;
    }

    template <typename Result, typename Make>
    void map(Result *d_results, Make make, size_t passes = 1, Count *d_negatives = nullptr)
    {
        for (size_t first = 0; first < routine.length; first += SLICE_LENGTH) {
            const size_t end = size_min(routine.length, first + SLICE_LENGTH);
            const size_t blocks = size_divide_up(end - first, THREADS * PER_THREAD);
            if (is_due(passes * (end - first) * sizeof(Word)))
                result = enqueue(queue, fill<Result, Make>, blocks, THREADS, d_results, first, end,
                                 make, d_negatives);
        }
    }

    // CUB changes buffers with each digit, except in short sorts. Later turns must know where the
    // words are without asking it, so a copy then puts them there.
    void sort(unsigned first_bit, unsigned end_bit)
    {
        const size_t bytes = routine.length * sizeof(Word);
        const size_t most_digits = size_max(1, turn_work / bytes);
        for (size_t bit = first_bit; bit < end_bit; bit += most_digits * DIGIT_BITS) {
            const size_t digits = size_min(most_digits, (end_bit - bit) / DIGIT_BITS);
            cub::DoubleBuffer<Real> buffers(reinterpret_cast<Real *>(d_words),
                                            reinterpret_cast<Real *>(d_spare));
            if (digits % 2)
                std::swap(d_words, d_spare);
            if (!is_due(digits * bytes))
                continue;
            result =
                cub::DeviceRadixSort::SortKeys(d_cub, cub_bytes, buffers, routine.length, int(bit),
                                               int(bit + digits * DIGIT_BITS), queue.stream);
            if (!result && buffers.Current() != static_cast<void *>(d_words))
                result = cudaMemcpyAsync(d_words, buffers.Current(), bytes,
                                         cudaMemcpyDeviceToDevice, queue.stream);
        }
    }
};

template <typename Bits>
cudaError_t sort(const gpu_routine &routine, size_t turn, gpu_cuda_queue queue, gpu_needs *needs)
{
    using Word = typename Encode<Bits>::Word;
    constexpr bool IS_WIDE = sizeof(Bits) == sizeof(Word);
    const auto key = SortKey<Bits>::of(routine);
    Steps<Word> steps(routine, turn, queue);
    Count *d_negatives = IS_WIDE && !key.infinity ? steps.start_count() : nullptr;
    steps.map(steps.d_words, Encode<Bits>{static_cast<const Bits *>(routine.d_input), key}, 1,
              d_negatives);
    steps.sort(Encode<Bits>::SHIFT, 8 * sizeof(Word));
    // Wide words have an even number of digits, so they end in the output.
    if (!IS_WIDE || !key.infinity || routine.is_descending)
        steps.map(static_cast<Bits *>(routine.d_output),
                  Decode<Bits>{steps.d_words, key, d_negatives});
    *needs = steps.needs();
    return steps.result;
}

template <typename Bits>
cudaError_t argsort(const gpu_routine &routine, size_t turn, gpu_cuda_queue queue, gpu_needs *needs)
{
    const auto *d_input = static_cast<const Bits *>(routine.d_input);
    const Tagging tagging(routine);
    Steps<uint64_t> steps(routine, turn, queue);
    for (unsigned bit = 0; bit < tagging.key_bits; bit += tagging.part_bits) {
        steps.map(steps.d_words,
                  Tag<Bits>{d_input, SortKey<Bits>::of(routine), tagging, bit, steps.d_words},
                  bit ? GATHER_PASSES : 1);
        steps.sort(0, size_min(tagging.part_bits, tagging.key_bits - bit));
    }
    steps.map(static_cast<uint64_t *>(routine.d_output), Untag{steps.d_words, tagging});
    *needs = steps.needs();
    return steps.result;
}

cudaError_t go_through(const gpu_routine &routine, size_t turn, gpu_cuda_queue queue,
                       gpu_needs *needs)
{
    return with_bits_of(routine.dtype, [&](auto bits) {
        using Bits = decltype(bits);
        return routine.operation == GPU_ARGSORT ? argsort<Bits>(routine, turn, queue, needs)
                                                : sort<Bits>(routine, turn, queue, needs);
    });
}

cudaError_t measure(const gpu_routine *routine, gpu_cuda_queue queue, gpu_needs *needs)
{
    constexpr size_t NO_TURN = SIZE_MAX;
    return go_through(*routine, NO_TURN, queue, needs);
}

cudaError_t launch(const gpu_routine *routine, size_t turn, gpu_cuda_queue queue)
{
    gpu_needs needs;
    return go_through(*routine, turn, queue, &needs);
}

} // namespace

const gpu_cuda_routine GPU_CUDA_SORT = {measure, launch};
