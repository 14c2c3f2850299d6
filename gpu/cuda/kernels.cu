// One kernel interprets every sweep that has no steps for rows or cells. It is built for values of
// 32 bits, and for wide passes.
#include "gpu/cuda/kernels.h"

#include <cstring>

#include "gpu/cuda/sweep/block.cuh"

namespace
{

using namespace sweep;

// A launch costs more as its parameters grow, so a few pieces of basic steps get a short batch.
// Its kernels know no other steps, which halves the time that this file takes to compile.
constexpr size_t FEW_WORDS = 40;

template <size_t Words> union Parameters {
    gpu_row rows[Words / GPU_ROW_WORDS];
    gpu_word words[Words];
};

template <typename Word, size_t Words>
__global__ void __launch_bounds__(GPU_BLOCK_THREADS, GPU_BLOCKS_PER_MULTIPROCESSOR)
    evaluate(const IN_PLACE Parameters<Words> batch)
{
    const gpu_row &row = batch.rows[blockIdx.y];
    if (blockIdx.x >= row.blocks)
        return;
    Share<Word> share(row, batch.words + gridDim.y * GPU_ROW_WORDS);
    sweep_tiles<Words == FEW_WORDS ? Steps::BASIC : Steps::PLAIN>(share);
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

} // namespace

cudaError_t gpu_cuda_launch_batch(cudaStream_t stream, const gpu_batch *batch)
{
    if (batch->has_row_steps)
        return gpu_cuda_launch_rows(stream, batch);
    const cudaError_t result =
        batch->is_wide ? launch<uint64_t>(stream, *batch) : launch<uint32_t>(stream, *batch);
    return result ? result : launch_merge(stream, *batch);
}

const int *gpu_cuda_architectures(void)
{
    static const int BUILT[] = {__CUDA_ARCH_LIST__, 0};
    return BUILT;
}
