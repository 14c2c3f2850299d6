// One kernel for each dtype interprets every pass. A thread holds 64 bytes of elements in
// registers, so a step is decoded once for 8 or 16 of them.
#include "gpu/cuda/kernels.h"

#include <cstring>

#include "gpu/expr/reduction.hpp"

#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

namespace
{

constexpr unsigned PACKS = GPU_SLOT_BYTES / GPU_ALIGNMENT_BYTES;

// That leaves a thread 80 registers. With 64 it spills, and a sum takes a fifth longer.
constexpr unsigned BLOCKS_PER_MULTIPROCESSOR = 6;

// A launch costs more as its parameters grow, so a few small pieces get a short table.
constexpr size_t FEW_WORDS = 40;

template <size_t Words> union Parameters {
    gpu_row rows[Words / GPU_ROW_WORDS];
    gpu_word words[Words];
};

template <typename T> struct alignas(GPU_ALIGNMENT_BYTES) Pack {
    T elements[GPU_ALIGNMENT_BYTES / sizeof(T)];
};

// The threads' slots, and then their partials.
extern __shared__ uint4 block_memory[];

__device__ gpu_partial *block_partials(const gpu_row &row, unsigned reduction)
{
    return reinterpret_cast<gpu_partial *>(block_memory +
                                           row.slot_count * PACKS * GPU_BLOCK_THREADS) +
           reduction * GPU_BLOCK_THREADS;
}

#define EACH(index, count) _Pragma("unroll") for (unsigned index = 0; index < (count); index++)

// A thread's share of a tile: PACKS packs that lie a block's width apart.
template <typename T> class Share
{
  public:
    static constexpr unsigned PACK_LENGTH = GPU_ALIGNMENT_BYTES / sizeof(T);
    static constexpr unsigned LENGTH = PACKS * PACK_LENGTH;
    static constexpr unsigned STRIDE = GPU_BLOCK_THREADS * PACK_LENGTH;

    __device__ __forceinline__ Share(const gpu_row &own_row, const gpu_word *all_words)
        : row(own_row), words(all_words)
    {
    }

    __device__ __forceinline__ void evaluate(size_t first_offset)
    {
        offset = first_offset;
        const unsigned rest = min(row.length - offset, size_t{PACKS * STRIDE});
        count = rest / STRIDE * PACK_LENGTH + min(rest % STRIDE, PACK_LENGTH);
        for (unsigned number = 0; number < row.step_count; number++) {
            const gpu_step step = words[row.steps_at + number].step;
            if (step.b.origin == GPU_FROM_ACCUMULATOR)
                EACH(index, LENGTH) b[index] = a[index];
            fetch(step.b, b);
            fetch(step.a, a);
            take(step);
            if (step.save_slot != GPU_NO_SLOT)
                EACH(pack, PACKS) slot(step.save_slot)[pack * GPU_BLOCK_THREADS] = packed(pack);
        }
    }

  private:
    const gpu_row &row;
    const gpu_word *words;
    size_t offset;  // of its first element in the piece
    unsigned count; // of its elements that exist
    T a[LENGTH]{};  // the accumulator
    T b[LENGTH]{};

    __device__ __forceinline__ Pack<T> *slot(unsigned number) const
    {
        return reinterpret_cast<Pack<T> *>(block_memory) + number * PACKS * GPU_BLOCK_THREADS +
               threadIdx.x;
    }

    __device__ __forceinline__ Pack<T> *place(unsigned number) const
    {
        void *address = words[row.addresses_at + number].d_address;
        __builtin_assume(__isGlobal(address));
        return reinterpret_cast<Pack<T> *>(static_cast<T *>(address) + offset);
    }

    __device__ __forceinline__ uint64_t index_of(unsigned index) const
    {
        return row.first + offset + index / PACK_LENGTH * STRIDE + index % PACK_LENGTH;
    }

    __device__ __forceinline__ Pack<T> packed(unsigned pack) const
    {
        Pack<T> values;
        EACH(index, PACK_LENGTH) values.elements[index] = a[pack * PACK_LENGTH + index];
        return values;
    }

    __device__ __forceinline__ static void unpack(const Pack<T> values, unsigned pack, T *into)
    {
        EACH(index, PACK_LENGTH) into[pack * PACK_LENGTH + index] = values.elements[index];
    }

    __device__ __forceinline__ void fetch(gpu_operand operand, T *into)
    {
        if (operand.origin == GPU_FROM_PLACE) {
            const Pack<T> *packs = place(operand.index);
            EACH(pack, PACKS)
            {
                if (pack * PACK_LENGTH < count)
                    unpack(packs[pack * GPU_BLOCK_THREADS], pack, into);
            }
        } else if (operand.origin == GPU_FROM_SLOT) {
            EACH(pack, PACKS) unpack(slot(operand.index)[pack * GPU_BLOCK_THREADS], pack, into);
        } else if (operand.origin == GPU_FROM_CONSTANT) {
            const T value = gpu::from_constant<T>(words[row.constants_at + operand.index].constant);
            EACH(index, LENGTH) into[index] = value;
        }
    }

    template <gpu_operation Operation> __device__ __forceinline__ void apply(unsigned where_slot)
    {
        EACH(pack, PACKS)
        {
            const Pack<T> c =
                Operation == GPU_WHERE ? slot(where_slot)[pack * GPU_BLOCK_THREADS] : Pack<T>{};
            EACH(element, PACK_LENGTH)
            {
                const unsigned index = pack * PACK_LENGTH + element;
                a[index] = gpu::apply<Operation>(a[index], b[index], c.elements[element]);
            }
        }
    }

    template <gpu_operation Operation> __device__ __forceinline__ void reduce(unsigned reduction)
    {
        gpu::merge<Operation, T>(block_partials(row, reduction)[threadIdx.x],
                                 gpu::summarise<Operation, LENGTH>(a, b, count));
    }

    template <gpu_operation Operation>
    __device__ __forceinline__ void generate(unsigned first_constant)
    {
        const gpu::Recipe recipe =
            gpu::read_recipe<Operation>(&words[row.constants_at + first_constant].constant);
        EACH(index, LENGTH) a[index] = gpu::generate<Operation, T>(index_of(index), recipe);
    }

    __device__ __forceinline__ void slice()
    {
        const T *vector = static_cast<const T *>(words[row.addresses_at + 1].d_address) - row.first;
        const int64_t start = words[row.constants_at].constant.integer;
        const int64_t step = words[row.constants_at + 1].constant.integer;
        EACH(index, LENGTH)
        a[index] = index < count ? vector[start + int64_t(index_of(index)) * step] : T{};
    }

    __device__ __forceinline__ void store()
    {
        Pack<T> *packs = place(GPU_RESULT_PLACE);
        EACH(pack, PACKS)
        {
            if (pack * PACK_LENGTH < count)
                packs[pack * GPU_BLOCK_THREADS] = packed(pack);
        }
    }

#define APPLY_CASE(constant, ...)                                                                  \
    case constant:                                                                                 \
        return apply<constant>(step.extra);
#define REDUCE_CASE(constant, ...)                                                                 \
    case constant:                                                                                 \
        return reduce<constant>(step.extra);
#define GENERATE_CASE(constant, ...)                                                               \
    case constant:                                                                                 \
        return generate<constant>(step.extra);

    __device__ __forceinline__ void take(gpu_step step)
    {
        switch (step.operation) {
            GPU_ELEMENTWISE(APPLY_CASE)
            GPU_REDUCTIONS(REDUCE_CASE)
            GPU_SOURCES(GENERATE_CASE)
        case GPU_SLICE:
            return slice();
        default:
            return store();
        }
    }
};

// In the same order every time, so that the bits are the same too.
template <typename T> __device__ void report_reduction(const gpu_row &row, gpu_step step)
{
    gpu_partial *partials = block_partials(row, step.extra);
    for (unsigned half = GPU_BLOCK_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            gpu::merge_any<T>(step.operation, partials[threadIdx.x], partials[threadIdx.x + half]);
    }
    __syncthreads();
    // As one write, since it crosses to the host.
    if (threadIdx.x < sizeof(gpu_partial) / sizeof(uint64_t))
        reinterpret_cast<uint64_t *>(row.d_partials + blockIdx.x * row.reduction_count +
                                     step.extra)[threadIdx.x] =
            reinterpret_cast<const uint64_t *>(partials)[threadIdx.x];
}

template <typename T, size_t Words>
__global__ void __launch_bounds__(GPU_BLOCK_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    evaluate(const IN_PLACE Parameters<Words> table)
{
    constexpr size_t TILE_LENGTH = GPU_TILE_BYTES / sizeof(T);
    const gpu_row &row = table.rows[blockIdx.y];
    const gpu_word *words = table.words + gridDim.y * GPU_ROW_WORDS;
    if (blockIdx.x >= row.blocks)
        return;
    for (unsigned reduction = 0; reduction < row.reduction_count; reduction++)
        block_partials(row, reduction)[threadIdx.x] = gpu_partial{};

    Share<T> share(row, words);
    for (size_t offset = blockIdx.x * TILE_LENGTH + threadIdx.x * Share<T>::PACK_LENGTH;
         offset < row.length; offset += row.blocks * TILE_LENGTH)
        share.evaluate(offset);

    for (unsigned number = 0; row.reduction_count > 0 && number < row.step_count; number++) {
        const gpu_step step = words[row.steps_at + number].step;
        if (GPU_IS_REDUCTION(step.operation))
            report_reduction<T>(row, step);
    }
}

template <typename T, size_t Words> cudaError_t launch(cudaStream_t stream, const gpu_table &table)
{
    Parameters<Words> parameters;
    memcpy(parameters.rows, table.rows, table.row_count * sizeof(gpu_row));
    memcpy(parameters.words + table.row_count * GPU_ROW_WORDS, table.words,
           table.word_count * sizeof(gpu_word));
    void *arguments[] = {&parameters};
    return cudaLaunchKernel(evaluate<T, Words>, dim3(table.columns, table.row_count),
                            dim3(GPU_BLOCK_THREADS), arguments,
                            table.thread_bytes * GPU_BLOCK_THREADS, stream);
}

} // namespace

#define LAUNCH_CASE(constant, name, type)                                                          \
    case constant:                                                                                 \
        return is_short ? launch<type, FEW_WORDS>(stream, *table)                                  \
                        : launch<type, GPU_TABLE_WORDS>(stream, *table);

cudaError_t gpu_cuda_launch_table(cudaStream_t stream, const gpu_table *table)
{
    const bool is_short = table->row_count * GPU_ROW_WORDS + table->word_count <= FEW_WORDS;
    switch (table->dtype) {
        GPU_DTYPES(LAUNCH_CASE)
    }
    return cudaErrorInvalidValue;
}

const int *gpu_cuda_architectures(void)
{
    static const int BUILT[] = {__CUDA_ARCH_LIST__, 0};
    return BUILT;
}
