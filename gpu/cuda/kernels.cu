// One kernel interprets every sweep. It is built for values of 32 bits, and for wide passes.
#include "gpu/cuda/kernels.h"

#include <cstring>

#include "gpu/cuda/sweep/interpret.cuh"

#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

namespace
{

using namespace sweep;

constexpr unsigned MERGING_WARPS = 32;

// A launch costs more as its parameters grow, so a few pieces of basic steps get a short batch.
// Its kernels know no other steps, which halves the time that this file takes to compile.
constexpr size_t FEW_WORDS = 40;

template <size_t Words> union Parameters {
    gpu_row rows[Words / GPU_ROW_WORDS];
    gpu_word words[Words];
};

struct Reductions {
    gpu_step steps[GPU_MAX_REDUCTIONS];
};

__device__ gpu_partial unmerged[GPU_MAX_REDUCTIONS][GPU_MAX_REDUCING_BLOCKS];

// Steps read one column after another, and would otherwise wait for memory at each.
template <typename Word>
INLINE void prefetch([[maybe_unused]] const Share<Word> &share, [[maybe_unused]] size_t offset)
{
#if __CUDA_ARCH__ >= 900
    const gpu_row &row = share.row;
    if (threadIdx.x >= GPU_MAX_PLACES || offset + TILE_LENGTH < Word >> row.length)
        return;
    const unsigned bytes =
        share.words[row.steps_at + row.step_count + row.tally_count + threadIdx.x / 8]
            .place_bytes[threadIdx.x % 8];
    if (bytes == 0)
        return;
    const auto first = uintptr_t(share.template place<char>(threadIdx.x) + offset * bytes);
    asm volatile(
        "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first & -uintptr_t{GPU_ALIGNMENT_BYTES}),
        "r"(TILE_LENGTH<Word> * bytes));
#endif
}

// The block's warps take the reductions in turn.
template <typename Word> INLINE void merge_block(const Share<Word> &share)
{
    const gpu_row &row = share.row;
    __syncthreads();
    for (unsigned number = 0; number < row.step_count; number++) {
        const gpu_step step = share.words[row.steps_at + number].step;
        if (!gpu::is_reduction(step.operation) ||
            step.extra % (GPU_BLOCK_THREADS / WARP) != threadIdx.x / WARP)
            continue;
        const uint64_t *first_value = &own_partial(share, step.extra).value - threadIdx.x;
        const gpu_partial total = merge_in_warp(step, GPU_BLOCK_THREADS, [=](unsigned thread) {
            return reinterpret_cast<const SharedPartial *>(first_value + thread)->read();
        });
        report(total,
               row.blocks > GPU_FEW_BLOCKS
                   ? &unmerged[step.extra][blockIdx.x]
                   : &row.d_report[1 + blockIdx.x * row.reduction_count + step.extra].partial);
    }
}

template <typename Word, size_t Words>
__global__ void __launch_bounds__(GPU_BLOCK_THREADS, GPU_BLOCKS_PER_MULTIPROCESSOR)
    evaluate(const IN_PLACE Parameters<Words> batch)
{
    const gpu_row &row = batch.rows[blockIdx.y];
    if (blockIdx.x >= row.blocks)
        return;
    Share<Word> share(row, batch.words + gridDim.y * GPU_ROW_WORDS);
    const bool has_tallies = Words != FEW_WORDS && row.tally_count > 0;
    if (has_tallies)
        open_tallies(share);
    const size_t first_offset = size_t{blockIdx.x} * TILE_LENGTH<Word>;
    for (size_t offset = first_offset; offset < row.length;
         offset += size_t{row.blocks} * TILE_LENGTH<Word>) {
        const unsigned length = min(row.length - offset, size_t{TILE_LENGTH<Word>});
        if (has_tallies && row.prefetch)
            prefetch(share, offset + (row.prefetch - 1) * size_t{row.blocks} * TILE_LENGTH<Word>);
        share.enter(offset, length, offset == first_offset);
        interpret<Words == FEW_WORDS>(share, !share.is_first_tile && length == TILE_LENGTH<Word>);
    }
    if (has_tallies)
        close_tallies(share);
    if (row.reduction_count > 0)
        merge_block(share);
}

// A block for each reduction. Each warp merges a stretch, and then the first merges theirs.
__global__ void __launch_bounds__(MERGING_WARPS *WARP)
    merge_row(const IN_PLACE Reductions reductions, unsigned blocks, gpu_report *d_report)
{
    constexpr unsigned STRETCH = GPU_MAX_REDUCING_BLOCKS / MERGING_WARPS;
    __shared__ gpu_partial merged[MERGING_WARPS];
    const gpu_step step = reductions.steps[blockIdx.x];
    const unsigned first = threadIdx.x / WARP * STRETCH;
    const gpu_partial own =
        merge_in_warp(step, min(blocks - min(blocks, first), STRETCH),
                      [=](unsigned block) { return unmerged[blockIdx.x][first + block]; });
    if (lane() == 0)
        merged[threadIdx.x / WARP] = own;
    __syncthreads();
    if (threadIdx.x < WARP)
        report(merge_in_warp(step, MERGING_WARPS, [](unsigned warp) { return merged[warp]; }),
               &d_report[1 + blockIdx.x].partial);
}

template <typename Word, size_t Words>
cudaError_t launch(cudaStream_t stream, const gpu_batch &batch)
{
    Parameters<Words> parameters;
    memcpy(parameters.rows, batch.rows, batch.row_count * sizeof(gpu_row));
    memcpy(parameters.words + batch.row_count * GPU_ROW_WORDS, batch.words,
           batch.word_count * sizeof(gpu_word));
    if (batch.columns > GPU_FEW_BLOCKS)
        mark_joint_reductions<Word>(parameters.words + GPU_ROW_WORDS + batch.rows[0].steps_at,
                                    batch.rows[0].step_count);
    void *arguments[] = {&parameters};
    return cudaLaunchKernel(evaluate<Word, Words>, dim3(batch.columns, batch.row_count),
                            dim3(GPU_BLOCK_THREADS), arguments,
                            batch.thread_bytes * GPU_BLOCK_THREADS, stream);
}

template <typename Word> cudaError_t launch(cudaStream_t stream, const gpu_batch &batch)
{
    bool is_short = batch.row_count * GPU_ROW_WORDS + batch.word_count <= FEW_WORDS;
    for (const gpu_row *row = batch.rows; is_short && row < batch.rows + batch.row_count; row++) {
        for (unsigned number = 0; number < row->step_count; number++) {
            const gpu_step step = batch.words[row->steps_at + number].step;
            is_short &= is_basic(step.operation) && fills_word<Word>(step.dtype);
        }
    }
    return is_short ? launch<Word, FEW_WORDS>(stream, batch)
                    : launch<Word, GPU_BATCH_WORDS>(stream, batch);
}

cudaError_t launch_merge(cudaStream_t stream, const gpu_batch &batch)
{
    gpu_row row = batch.rows[0];
    Reductions reductions{};
    for (unsigned number = 0; number < row.step_count; number++) {
        const gpu_step step = batch.words[row.steps_at + number].step;
        if (gpu::is_reduction(step.operation))
            reductions.steps[step.extra] = step;
    }
    void *arguments[] = {&reductions, &row.blocks, &row.d_report};
    return cudaLaunchKernel(merge_row, dim3(row.reduction_count), dim3(MERGING_WARPS * WARP),
                            arguments, 0, stream);
}

} // namespace

cudaError_t gpu_cuda_launch_batch(cudaStream_t stream, const gpu_batch *batch)
{
    const cudaError_t result =
        batch->is_wide ? launch<uint64_t>(stream, *batch) : launch<uint32_t>(stream, *batch);
    const bool must_merge = batch->columns > GPU_FEW_BLOCKS && batch->rows[0].reduction_count > 0;
    return result || !must_merge ? result : launch_merge(stream, *batch);
}

const int *gpu_cuda_architectures(void)
{
    static const int BUILT[] = {__CUDA_ARCH_LIST__, 0};
    return BUILT;
}
