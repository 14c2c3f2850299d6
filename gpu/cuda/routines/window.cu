// Moving windows on a GPU. gpu/steps/window.hpp has the method. A block takes a tile, and each of
// its threads a run of neighbouring elements.
#include "gpu/cuda/routines/kernel.cuh"
#include "gpu/steps/window.hpp"

namespace
{

using namespace gpu;
using namespace gpu::window;

constexpr unsigned RUN = 8;
constexpr unsigned THREADS = TILE / RUN;
constexpr unsigned WARPS = THREADS / WARP;
constexpr size_t TILES_PER_MULTIPROCESSOR = 2048; // in a turn

// As many as shared memory holds, which is worth a few spilled registers.
#if __CUDA_ARCH__ >= 800
template <typename Rule> constexpr unsigned RESIDENT_BLOCKS = std::is_same_v<Rule, Spreads> ? 2 : 6;
#else
template <typename Rule> constexpr unsigned RESIDENT_BLOCKS = 2;
#endif

// A tile's elements, and those one width before them.
constexpr unsigned PADDED_TILE = TILE + TILE / 16;
__shared__ double entering[PADDED_TILE];
__shared__ double leaving[PADDED_TILE];

// The gaps keep threads in different banks, whether they take runs or neighbouring elements.
__device__ unsigned run_place(unsigned item)
{
    return threadIdx.x * RUN + threadIdx.x * RUN / 16 + item;
}

__device__ unsigned row_place(unsigned row)
{
    return threadIdx.x + threadIdx.x / 16 + row * (THREADS + THREADS / 16);
}

// Fills `entering` from the `count` elements at `first`, and `leaving` from place `absent` up to
// `places`. The other places get 0.
__device__ __noinline__ void load(gpu_dtype dtype, const void *d_input, size_t first, size_t width,
                                  unsigned count, unsigned absent, unsigned places)
{
    with_dtype(dtype, [&](auto named) {
        constexpr gpu_dtype DTYPE = decltype(named)::value;
        const auto *d_own = static_cast<const Stored<DTYPE> *>(d_input) + first + threadIdx.x;
        const auto *d_earlier = d_own - width;
        Stored<DTYPE> own[RUN];
        Stored<DTYPE> earlier[RUN];
        GPU_UNROLL
        for (unsigned row = 0; row < RUN; row++) {
            const unsigned place = row * THREADS + threadIdx.x;
            own[row] = place < count ? __ldg(d_own + row * THREADS) : 0;
            earlier[row] = place >= absent && place < places ? __ldg(d_earlier + row * THREADS) : 0;
        }
        GPU_UNROLL
        for (unsigned row = 0; row < RUN; row++) {
            entering[row_place(row)] = double(widen<DTYPE>(own[row]));
            leaving[row_place(row)] = double(widen<DTYPE>(earlier[row]));
        }
    });
    __syncthreads();
}

template <typename T> __device__ T shuffle(T value, unsigned lane)
{
    double words[sizeof(T) / sizeof(double)];
    memcpy(words, &value, sizeof value);
    GPU_UNROLL
    for (double &word : words)
        word = __shfl_sync(ALL_LANES, word, lane);
    memcpy(&value, words, sizeof value);
    return value;
}

// A scan over the block's threads, in rising order or falling. It returns the summary of the last
// `taken` elements before the thread's run. The next thread takes `given` elements, and `own` is of
// those that lie in this run. A kernel may call it once for each direction.
template <typename Rule, bool Falls, typename Summary>
__device__ Summary carry(Summary own, unsigned taken, unsigned given)
{
    __shared__ Summary warp_totals[WARPS];
    const unsigned rank = Falls ? THREADS - 1 - threadIdx.x : threadIdx.x;
    const unsigned lane = rank % WARP;
    const auto earlier = [&](unsigned distance) {
        return shuffle(own, Falls ? threadIdx.x + distance : threadIdx.x - distance);
    };
    GPU_UNROLL
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        const Summary other = earlier(distance);
        if (distance <= lane && distance * RUN < given)
            own = Rule::merged(other, own);
    }
    if (lane == WARP - 1)
        warp_totals[rank / WARP] = own;
    const Summary neighbour = earlier(1);
    Summary total = lane && taken ? neighbour : Rule::none();
    __syncthreads();
#pragma unroll 1
    for (unsigned back = lane; back < rank && back * RUN < taken; back += WARP)
        total = Rule::merged(warp_totals[(rank - back) / WARP - 1], total);
    return total;
}

template <typename Rule>
__global__ __launch_bounds__(THREADS) void summarise_tiles(Task<Rule> task, size_t first_tile)
{
    __shared__ typename Rule::Summary whole_tail;
    const size_t tile = first_tile + blockIdx.x;
    double elements[RUN];
    with_dtype(task.dtype, [&](auto named) {
        constexpr gpu_dtype DTYPE = decltype(named)::value;
        const auto *d_tile = static_cast<const Stored<DTYPE> *>(task.d_input) + tile * TILE;
        GPU_UNROLL
        for (unsigned row = 0; row < RUN; row++)
            elements[row] = double(widen<DTYPE>(__ldg(d_tile + threadIdx.x + row * THREADS)));
    });
    const unsigned head_rows = (task.tail_start + THREADS - 1 - threadIdx.x) / THREADS;
    auto head = Rule::none();
    auto tail = Rule::none();
    GPU_UNROLL
    for (unsigned row = 0; row < RUN; row++) {
        tail = Rule::merged(tail, task.rule.of(elements[row]));
        if (row + 1 == head_rows) {
            head = tail;
            tail = Rule::none();
        }
    }
    head = Rule::merged(head, carry<Rule, true>(head, TILE, TILE));
    tail = Rule::merged(tail, carry<Rule, false>(tail, TILE, TILE));
    if (threadIdx.x == THREADS - 1)
        whole_tail = tail;
    __syncthreads();
    if (threadIdx.x == 0)
        task.record_tile(tile, head, whole_tail);
}

template <typename Rule, typename Summary = typename Rule::Summary>
__global__ void merge_level(const Summary *d_children, Summary *d_parents, size_t count)
{
    const size_t parent = blockIdx.x * THREADS + threadIdx.x;
    if (parent < count)
        d_parents[parent] = Task<Rule>::merge_children(d_children, parent);
}

template <typename Rule> __global__ void complete_middles(Task<Rule> task, size_t first, size_t end)
{
    const size_t tile = first + blockIdx.x * THREADS + threadIdx.x;
    if (tile < end)
        task.complete_middle(tile);
}

template <typename Rule>
__global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS<Rule>) void slide_tiles(Task<Rule> task,
                                                                              size_t first_tile)
{
    const size_t tile = first_tile + blockIdx.x;
    const size_t first = tile * task.tile_length;
    const unsigned count = task.count_elements(tile);
    const unsigned segment_length = task.segment_length;
    const auto middle = task.middle(tile);
    // The last segment is worked whole, even where the input ends within it.
    const size_t places = min(size_t{task.tile_length}, task.length - first + task.width);
    load(task.dtype, task.d_input, first, task.width, count, task.count_early(tile, task.width),
         unsigned(places));

    // How far into a segment the run begins and ends, and a bit for each item that ends a segment.
    const unsigned begins_at = threadIdx.x * RUN % segment_length;
    const unsigned ends_at = (begins_at + RUN) % segment_length;
    unsigned last_items = 0;
#pragma unroll 1
    for (unsigned item = segment_length - 1 - begins_at; item < RUN; item += segment_length)
        last_items |= 1U << item;
    const auto is_last = [&](unsigned item) { return last_items >> item & 1; };
    const auto rest = [&](unsigned offset) { return offset ? segment_length - offset : 0; };

    // Each item's window, at first only as far as this run's items of `entering` and `leaving` go.
    typename Rule::Summary windows[RUN];
    auto prefix = Rule::none();
    GPU_UNROLL
    for (unsigned item = 0; item < RUN; item++) {
        windows[item] = Rule::merged(prefix, task.rule.of(entering[run_place(item)]));
        prefix = is_last(item) ? Rule::none() : windows[item];
    }
    auto suffix = Rule::none();
    GPU_UNROLL
    for (unsigned item = RUN; item-- > 0;) {
        suffix = is_last(item) ? Rule::none() : suffix;
        windows[item] = Rule::merged(windows[item], suffix);
        suffix = Rule::merged(suffix, task.rule.of(leaving[run_place(item)]));
    }

    // The run's first segment goes on before it, and its last one after it.
    const auto before = Rule::merged(middle, carry<Rule, false>(prefix, begins_at, ends_at));
    const auto after = carry<Rule, true>(suffix, rest(ends_at), rest(begins_at));
    const auto both = Rule::merged(before, after);
    GPU_UNROLL
    for (unsigned item = 0; item < RUN; item++) {
        const bool is_in_first = (last_items & ((1U << item) - 1)) == 0;
        const bool is_in_last = last_items >> item == 0;
        const auto outside =
            is_in_first ? (is_in_last ? both : before) : (is_in_last ? after : Rule::none());
        entering[run_place(item)] = task.rule.result(Rule::merged(windows[item], outside));
    }
    __syncthreads();

    const unsigned incomplete = task.count_early(tile, task.width - 1);
    double *d_own = task.d_output + first + threadIdx.x;
    GPU_UNROLL
    for (unsigned row = 0; row < RUN; row++) {
        const unsigned place = row * THREADS + threadIdx.x;
        if (place < count)
            d_own[row * THREADS] = place < incomplete ? double(NAN) : entering[row_place(row)];
    }
}

template <typename Rule>
cudaError_t prepare_middles(const Task<Rule> &task, size_t first, size_t end, gpu_cuda_queue queue)
{
    cudaError_t result = cudaSuccess;
    if (const size_t needed = size_min(end, task.tiles - 1); first < needed) {
        result = enqueue(queue, summarise_tiles<Rule>, needed - first, THREADS, task, first);
        task.grow_tree(first, needed, [&](const auto *d_children, auto *d_parents, size_t count) {
            result = result ? result
                            : enqueue(queue, merge_level<Rule>, size_divide_up(count, THREADS),
                                      THREADS, d_children, d_parents, count);
        });
    }
    return result ? result
                  : enqueue(queue, complete_middles<Rule>, size_divide_up(end - first, THREADS),
                            THREADS, task, first, end);
}

size_t count_tiles_per_turn(gpu_cuda_queue queue)
{
    return TILES_PER_MULTIPROCESSOR * size_t(queue.multiprocessor_count);
}

cudaError_t measure_window(const gpu_routine *routine, gpu_cuda_queue queue, gpu_needs *needs)
{
    *needs = measure(*routine, count_tiles_per_turn(queue));
    return cudaSuccess;
}

cudaError_t launch_window(const gpu_routine *routine, size_t turn, gpu_cuda_queue queue)
{
    return with_rule(*routine, [&](auto rule) {
        using Rule = decltype(rule);
        const Task<Rule> task(*routine, rule);
        const size_t first = turn * count_tiles_per_turn(queue);
        const size_t end = size_min(task.tiles, first + count_tiles_per_turn(queue));
        const cudaError_t result =
            task.reach ? prepare_middles(task, first, end, queue) : cudaSuccess;
        return result ? result
                      : enqueue(queue, slide_tiles<Rule>, end - first, THREADS, task, first);
    });
}

} // namespace

const gpu_cuda_routine GPU_CUDA_WINDOW = {measure_window, launch_window};
