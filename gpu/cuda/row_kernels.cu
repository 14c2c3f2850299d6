// The interpreter for sweeps that filter rows or tally them. With those steps, the one in
// kernels.cu would spill registers, and lose up to half of its speed.
#include "gpu/cuda/kernels.h"

#include <algorithm>

#include "gpu/cuda/sweep/block.cuh"

namespace
{

using namespace sweep;

// It takes one row, most of whose words lie at fixed places. That frees the registers that would
// find them. They lie close together, or they would evict one another from the constant cache.
constexpr unsigned STEPS_AT = GPU_MAX_PLACES + GPU_MAX_TALLIES;

struct Parameters {
    gpu_row row;
    gpu_word words[STEPS_AT + GPU_MAX_STEPS + GPU_MAX_CONSTANTS];
};

template <typename Word>
__global__ void __launch_bounds__(GPU_BLOCK_THREADS, GPU_ROW_BLOCKS_PER_MULTIPROCESSOR)
    evaluate_rows(const IN_PLACE Parameters parameters)
{
    gpu_row row = parameters.row;
    row.addresses_at = 0;
    row.steps_at = STEPS_AT;
    Share<Word> share(row, parameters.words);
    if (row.tally_count > 0)
        open_tallies(share);
    sweep_tiles<Steps::ALL>(share);
    if (row.tally_count > 0)
        close_tallies(share);
}

} // namespace

cudaError_t gpu_cuda_launch_rows(cudaStream_t stream, const gpu_batch *batch)
{
    const gpu_row &row = batch->rows[0];
    const gpu_word *words = batch->words;
    const unsigned tallies_at = row.steps_at - row.tally_count;
    Parameters parameters;
    parameters.row = row;
    parameters.row.constants_at = STEPS_AT + row.step_count;
    std::copy(words + row.addresses_at, words + batch->word_count, parameters.words);
    std::copy(words + tallies_at, words + row.addresses_at,
              parameters.words + STEPS_AT - row.tally_count);
    std::copy(words + row.constants_at, words + tallies_at,
              parameters.words + parameters.row.constants_at);
    void *arguments[] = {&parameters};
    const cudaError_t result = cudaLaunchKernel(
        batch->is_wide ? evaluate_rows<uint64_t> : evaluate_rows<uint32_t>, dim3(row.blocks),
        dim3(GPU_BLOCK_THREADS), arguments, batch->thread_bytes * GPU_BLOCK_THREADS, stream);
    return result ? result : launch_merge(stream, *batch);
}
