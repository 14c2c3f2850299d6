// What a block does with its row: its tiles, and then the merging of its reductions. Each file that
// includes this has its own copy of the kernel that merges whole rows.
#pragma once

#include "gpu/cuda/sweep/interpret.cuh"

#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

namespace sweep
{

constexpr unsigned MERGING_WARPS = 32;

struct Reductions {
    gpu_step steps[GPU_MAX_REDUCTIONS];
};

static __device__ gpu_partial unmerged[GPU_MAX_REDUCTIONS][GPU_MAX_REDUCING_BLOCKS];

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

template <Steps Known, typename Word> INLINE void sweep_tiles(Share<Word> &share)
{
    const gpu_row &row = share.row;
    const size_t first_offset = size_t{blockIdx.x} * TILE_LENGTH<Word>;
    for (size_t offset = first_offset; offset < row.length;
         offset += size_t{row.blocks} * TILE_LENGTH<Word>) {
        const unsigned length = min(row.length - offset, size_t{TILE_LENGTH<Word>});
        share.enter(offset, length, offset == first_offset);
        interpret<Known>(share, !share.is_first_tile && length == TILE_LENGTH<Word>);
    }
    if (row.reduction_count > 0)
        merge_block(share);
}

// A block for each reduction. Each warp merges a stretch, and then the first merges theirs.
static __global__ void __launch_bounds__(MERGING_WARPS *WARP)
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

// After the batch's own kernel, if its blocks are too many to report to the host.
static cudaError_t launch_merge(cudaStream_t stream, const gpu_batch &batch)
{
    gpu_row row = batch.rows[0];
    if (batch.columns <= GPU_FEW_BLOCKS || row.reduction_count == 0)
        return cudaSuccess;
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

} // namespace sweep
