// The interpreter for sweeps that filter rows or tally them. With those steps, the one in
// kernels.cu would spill registers, and lose up to half of its speed.
#include "gpu/cuda/kernels.h"

#include <algorithm>

#include "gpu/cuda/sweep/block.cuh"

namespace
{

using namespace sweep;

// It takes one row, whose words lie at fixed places. That frees the registers that would find them.
constexpr unsigned STEPS_AT = GPU_MAX_TALLIES;
constexpr unsigned CONSTANTS_AT = STEPS_AT + GPU_MAX_STEPS;
constexpr unsigned ADDRESSES_AT = CONSTANTS_AT + GPU_MAX_CONSTANTS;

struct Parameters {
    gpu_row row;
    gpu_word words[ADDRESSES_AT + GPU_MAX_PLACES];
};

template <typename Word, int Blocks>
__global__ void __launch_bounds__(GPU_BLOCK_THREADS, Blocks)
    evaluate_rows(const IN_PLACE Parameters parameters)
{
    gpu_row row = parameters.row;
    row.steps_at = STEPS_AT;
    row.constants_at = CONSTANTS_AT;
    row.addresses_at = ADDRESSES_AT;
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
    std::copy(words + row.constants_at, words + tallies_at, parameters.words + CONSTANTS_AT);
    std::copy(words + tallies_at, words + row.addresses_at,
              parameters.words + STEPS_AT - row.tally_count);
    std::copy(words + row.addresses_at, words + batch->word_count, parameters.words + ADDRESSES_AT);
    void *arguments[] = {&parameters};
    const cudaError_t result = cudaLaunchKernel(
#ifdef NARROW_ONLY
        evaluate_rows<uint32_t, NARROW_ONLY>,
#else
        batch->is_wide   ? evaluate_rows<uint64_t, 5>
        : getenv("FIVE") ? evaluate_rows<uint32_t, 5>
                         : evaluate_rows<uint32_t, 6>,
#endif
        dim3(row.blocks), dim3(GPU_BLOCK_THREADS), arguments,
        batch->thread_bytes * GPU_BLOCK_THREADS, stream);
    return result ? result : launch_merge(stream, *batch);
}
