// CUMSUM and OFFSETS. One kernel sums each block's stretch, and one adds up within it. The order of
// the additions depends on the length alone, so floats give the same bits every time, as those of
// CUB's scan do not.
#include "gpu/cuda/routines/kernel.cuh"
#include "gpu/steps/running_sum.hpp"

namespace
{

using namespace gpu;

constexpr unsigned THREADS = 256;
constexpr unsigned PACKS = 4; // that a thread has in hand
constexpr size_t MOST_BLOCKS = 4096;
constexpr size_t TILE_PACKS = PACKS * THREADS;
// Up to here, a second launch costs more than it gains.
constexpr size_t ONE_BLOCK_PACKS = 3 * TILE_PACKS;
constexpr size_t TURN_LENGTH = size_t{1} << 29;

// The elements that a thread reads or writes at once. The last pack may reach into the padding,
// which comes after every element and so is in no element's sum.
template <typename Running> constexpr unsigned PACK = sizeof(typename Running::Output) == 8 ? 2 : 4;

template <typename Running> struct Turn {
    const Pack<typename Running::Input, PACK<Running>> *d_input;
    Pack<typename Running::Output, PACK<Running>> *d_output;
    size_t packs;
    size_t stretch_packs;
    typename Running::Sum *d_stretch_sums;
    const typename Running::Sum *d_earlier; // the sum of the earlier turns; NULL in the first
    typename Running::Sum *d_total;         // the same, for the next turn
    bool is_offsets;
};

// Of the values of the warp's threads up to this one.
template <typename Sum> __device__ Sum sum_through_lane(Sum value)
{
    GPU_UNROLL
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        const Sum lower = __shfl_up_sync(ALL_LANES, value, distance);
        if (threadIdx.x % WARP >= distance)
            value += lower;
    }
    return value;
}

// Adds the `value` of each warp's last thread to `total`, and returns that as it stood before this
// warp's.
template <typename Sum> __device__ Sum add_warps(Sum value, Sum &total)
{
    __shared__ Sum warp_sums[THREADS / WARP];
    __syncthreads();
    if (threadIdx.x % WARP == WARP - 1)
        warp_sums[threadIdx.x / WARP] = value;
    __syncthreads();
    Sum before = total;
    GPU_UNROLL
    for (unsigned warp = 0; warp < THREADS / WARP; warp++) {
        before = warp == threadIdx.x / WARP ? total : before;
        total += warp_sums[warp];
    }
    return before;
}

// For every stretch but the last, so each is whole.
template <typename Running> __global__ void sum_stretches(Turn<Running> turn)
{
    const auto *d_stretch = turn.d_input + blockIdx.x * turn.stretch_packs + threadIdx.x;
    auto own = Running::NOTHING;
    for (size_t first = 0; first < turn.stretch_packs; first += TILE_PACKS) {
        GPU_UNROLL
        for (unsigned row = 0; row < PACKS; row++) {
            const auto pack = d_stretch[first + row * THREADS];
            for (const auto element : pack.elements)
                own += Running::term(element);
        }
    }
    auto total = Running::NOTHING;
    add_warps(sum_through_lane(own), total);
    if (threadIdx.x == 0)
        turn.d_stretch_sums[blockIdx.x] = total;
}

// Each warp takes PACKS rows of a tile, with a pack of each row for each thread.
template <typename Running>
__device__ void scan_tile(const Turn<Running> &turn, size_t tile, typename Running::Sum &total)
{
    using Sum = typename Running::Sum;
    const unsigned lane = threadIdx.x % WARP;
    const size_t first = tile + (threadIdx.x - lane) * PACKS + lane;
    Pack<typename Running::Input, PACK<Running>> packs[PACKS] = {};
    GPU_UNROLL
    for (unsigned row = 0; row < PACKS; row++)
        if (first + row * WARP < turn.packs)
            packs[row] = turn.d_input[first + row * WARP];

    Sum before_pack[PACKS]; // within the warp
    Sum warp_sum = Running::NOTHING;
    GPU_UNROLL
    for (unsigned row = 0; row < PACKS; row++) {
        Sum own = Running::NOTHING;
        for (const auto element : packs[row].elements)
            own += Running::term(element);
        // Subtracting `own` instead would make NaN of an infinity.
        const Sum through = warp_sum + sum_through_lane(own);
        const Sum lower = __shfl_up_sync(ALL_LANES, through, 1);
        before_pack[row] = lane ? lower : warp_sum;
        warp_sum = __shfl_sync(ALL_LANES, through, WARP - 1);
    }
    const Sum before_warp = add_warps(warp_sum, total);

    GPU_UNROLL
    for (unsigned row = 0; row < PACKS; row++) {
        Sum sum = before_warp + before_pack[row];
        Pack<typename Running::Output, PACK<Running>> outputs;
        GPU_UNROLL
        for (unsigned index = 0; index < PACK<Running>; index++) {
            const Sum before = sum;
            sum += Running::term(packs[row].elements[index]);
            outputs.elements[index] = Running::output(before, sum, turn.is_offsets);
        }
        if (first + row * WARP < turn.packs)
            turn.d_output[first + row * WARP] = outputs;
    }
}

template <typename Running> __global__ void scan_stretches(Turn<Running> turn)
{
    auto own = Running::NOTHING;
    for (unsigned block = threadIdx.x; block < blockIdx.x; block += THREADS)
        own += turn.d_stretch_sums[block];
    auto total = turn.d_earlier ? *turn.d_earlier : Running::NOTHING;
    add_warps(sum_through_lane(own), total);

    const size_t end = min(turn.packs, (blockIdx.x + 1) * turn.stretch_packs);
    for (size_t tile = blockIdx.x * turn.stretch_packs; tile < end; tile += TILE_PACKS)
        scan_tile(turn, tile, total);
    if (end == turn.packs && threadIdx.x == 0)
        *turn.d_total = total;
}

// The scratch memory holds the totals of two turns, and then the stretches' sums.
template <typename Running>
cudaError_t scan(const gpu_routine &routine, const typename Running::Input *d_input, size_t number,
                 gpu_cuda_queue queue)
{
    const size_t first = number * TURN_LENGTH;
    const size_t length = size_min(TURN_LENGTH, routine.length - first);
    auto *d_totals = static_cast<typename Running::Sum *>(routine.d_scratch);
    Turn<Running> turn;
    turn.d_input = reinterpret_cast<decltype(turn.d_input)>(d_input + first);
    turn.d_output = static_cast<decltype(turn.d_output)>(routine.d_output) + first / PACK<Running>;
    turn.packs = size_divide_up(length, PACK<Running>);
    turn.stretch_packs = turn.packs <= ONE_BLOCK_PACKS
                             ? ONE_BLOCK_PACKS
                             : size_round_up(size_divide_up(turn.packs, MOST_BLOCKS), TILE_PACKS);
    turn.d_stretch_sums = d_totals + 2;
    turn.d_earlier = number ? d_totals + (number - 1) % 2 : nullptr;
    turn.d_total = d_totals + number % 2;
    turn.is_offsets = routine.operation == GPU_OFFSETS;

    const size_t blocks = size_divide_up(turn.packs, turn.stretch_packs);
    const cudaError_t result =
        blocks > 1 ? enqueue(queue, sum_stretches<Running>, blocks - 1, THREADS, turn)
                   : cudaSuccess;
    return result ? result : enqueue(queue, scan_stretches<Running>, blocks, THREADS, turn);
}

cudaError_t measure(const gpu_routine *routine, gpu_cuda_queue, gpu_needs *needs)
{
    const size_t stretches = size_min(MOST_BLOCKS, routine->length / TILE_PACKS);
    *needs = {(2 + stretches) * sizeof(uint64_t), size_divide_up(routine->length, TURN_LENGTH)};
    return cudaSuccess;
}

cudaError_t launch(const gpu_routine *routine, size_t turn, gpu_cuda_queue queue)
{
    return with_running_sum(*routine, [&](auto running, auto *d_input) {
        return scan<decltype(running)>(*routine, d_input, turn, queue);
    });
}

} // namespace

const gpu_cuda_routine GPU_CUDA_SCAN = {measure, launch};
