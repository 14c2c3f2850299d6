// The product of a matrix and a vector on a GPU. Some lanes of a warp share a piece of a row, and
// take that piece of several rows at once, which reuses the vector's elements. A warp's rows are a
// band, and an item is a piece of a band. Items go down the matrix before they go across, so that a
// stretch of the vector stays in the cache.
#include "gpu/cuda/routines/kernel.cuh"
#include "gpu/steps/matvec.hpp"

namespace
{

using namespace gpu;
using namespace gpu::matvec;

constexpr unsigned THREADS = 128;
constexpr unsigned RESIDENT_BLOCKS = 8;
constexpr unsigned ADDING_THREADS = 1024;
constexpr unsigned ROWS_AT_ONCE = 4;
// A lane that reads elements one by one gets at least so many, unless the row has fewer.
constexpr unsigned SINGLES_PER_LANE = 4;
constexpr size_t BYTES_PER_MULTIPROCESSOR = 128 * MIB; // in a turn

// How many elements of an aligned row are read at once. The widest gain nothing from that.
GPU_INLINE constexpr unsigned count_packed(size_t element_bytes)
{
    return element_bytes < 8 ? GPU_ALIGNMENT_BYTES / element_bytes : 1;
}

struct Task : Layout {
    gpu_routine routine;
    bool is_aligned; // every row
    unsigned lanes = 1;
    size_t bands;
    size_t items_per_turn;

    Task(const gpu_routine &its_routine, gpu_cuda_queue queue)
        : Layout(its_routine), routine(its_routine)
    {
        const size_t bytes = gpu_dtype_bytes(routine.dtype);
        is_aligned = routine.width * bytes % GPU_ALIGNMENT_BYTES == 0;
        const size_t lane_length = is_aligned && bytes < 8 ? count_packed(bytes) : SINGLES_PER_LANE;
        while (lanes < WARP && 2 * lanes * lane_length <= piece_length)
            lanes *= 2;
        const size_t band_rows = WARP / lanes * ROWS_AT_ONCE;
        bands = size_divide_up(rows, band_rows);
        items_per_turn = BYTES_PER_MULTIPROCESSOR * size_t(queue.multiprocessor_count) /
                         (band_rows * (piece_length * bytes + GPU_ALIGNMENT_BYTES));
    }
};

template <unsigned Length, typename T> __device__ Pack<T, Length> load(const T *d_elements)
{
    if constexpr (Length == 1) {
        return {__ldg(d_elements)};
    } else {
        Pack<uint4, Length * sizeof(T) / sizeof(uint4)> words;
        GPU_UNROLL
        for (unsigned word = 0; word < COUNT_OF(words.elements); word++)
            words.elements[word] = __ldg(reinterpret_cast<const uint4 *>(d_elements) + word);
        return reinterpret<Pack<T, Length>>(words);
    }
}

// Adds one lane's share of a piece of each row to `sums`. `starts` are indexes in the matrix.
template <gpu_dtype Dtype, unsigned PackLength, typename T>
__device__ void multiply_piece(const Task &task, const size_t *starts, const T *d_vector,
                               unsigned length, T *sums)
{
    // Enough loads are under way at once to keep the memory busy.
    constexpr unsigned PACKS = PackLength > 1 ? 1 : sizeof(Stored<Dtype>) < 8 ? 4 : 2;
    const auto *d_matrix = static_cast<const Stored<Dtype> *>(task.routine.d_input);
    const unsigned stride = task.lanes * PackLength;
#pragma unroll 1
    for (unsigned first = (threadIdx.x & (task.lanes - 1)) * PackLength; first < length;
         first += PACKS * stride) {
        Pack<Stored<Dtype>, PackLength> packs[PACKS][ROWS_AT_ONCE] = {};
        Pack<T, PackLength> factors[PACKS] = {};
        GPU_UNROLL
        for (unsigned pack = 0; pack < PACKS; pack++) {
            if (const unsigned column = first + pack * stride; column < length) {
                GPU_UNROLL
                for (unsigned row = 0; row < ROWS_AT_ONCE; row++)
                    packs[pack][row] = load<PackLength>(d_matrix + starts[row] + column);
                factors[pack] = load<PackLength>(d_vector + column);
            }
        }
        GPU_UNROLL
        for (unsigned index = 0; index < PACKS * PackLength; index++) {
            const unsigned pack = index / PackLength;
            const unsigned place = index % PackLength;
            GPU_UNROLL
            for (unsigned row = 0; row < ROWS_AT_ONCE; row++)
                sums[row] = fma(T(widen<Dtype>(packs[pack][row].elements[place])),
                                factors[pack].elements[place], sums[row]);
        }
    }
}

template <typename T>
__global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS) void multiply(Task task, size_t first_item,
                                                                     size_t end)
{
    const size_t item = first_item + size_t{blockIdx.x} * (THREADS / WARP) + threadIdx.x / WARP;
    if (item >= end)
        return;
    const size_t piece = task.pieces == 1 ? 0 : item / task.bands;
    const size_t column = piece * task.piece_length;
    const auto length = unsigned(min(task.piece_length, task.routine.width - column));
    const unsigned lane_bits = __ffs(task.lanes) - 1;
    const unsigned row_step = WARP >> lane_bits;
    const size_t first_row =
        (item - piece * task.bands) * row_step * ROWS_AT_ONCE + (threadIdx.x % WARP >> lane_bits);
    size_t starts[ROWS_AT_ONCE];
    GPU_UNROLL
    for (unsigned row = 0; row < ROWS_AT_ONCE; row++)
        starts[row] = min(first_row + row * row_step, task.rows - 1) * task.routine.width + column;

    const T *d_vector = static_cast<const T *>(task.routine.d_vector) + column;
    T sums[ROWS_AT_ONCE] = {};
    with_dtype(task.routine.dtype, [&](auto named) {
        constexpr gpu_dtype DTYPE = decltype(named)::value;
        constexpr unsigned PACK_LENGTH = count_packed(sizeof(Stored<DTYPE>));
        if constexpr (std::is_same_v<Real<DTYPE>, T>) {
            if (PACK_LENGTH > 1 && task.is_aligned)
                multiply_piece<DTYPE, PACK_LENGTH>(task, starts, d_vector, length, sums);
            else
                multiply_piece<DTYPE, 1>(task, starts, d_vector, length, sums);
        }
    });

#pragma unroll 1
    for (unsigned distance = task.lanes / 2; distance > 0; distance /= 2) {
        GPU_UNROLL
        for (T &sum : sums)
            sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    }
    GPU_UNROLL
    for (unsigned row = 0; row < ROWS_AT_ONCE; row++) {
        const size_t index = first_row + row * row_step;
        if ((threadIdx.x & (task.lanes - 1)) == 0 && index < task.rows)
            static_cast<T *>(task.d_sums)[index * task.pieces + piece] = sums[row];
    }
}

// The threads with one y take a row.
template <typename T>
__global__ __launch_bounds__(ADDING_THREADS) void add_pieces(Layout layout, void *d_output)
{
    __shared__ double totals[ADDING_THREADS];
    const size_t row = size_t{blockIdx.x} * blockDim.y + threadIdx.y;
    double total = 0;
    for (size_t piece = threadIdx.x; row < layout.rows && piece < layout.pieces;
         piece += blockDim.x)
        total += static_cast<const T *>(layout.d_sums)[row * layout.pieces + piece];
    double *own = &totals[threadIdx.y * blockDim.x + threadIdx.x];
    *own = total;
    for (unsigned distance = blockDim.x / 2; distance > 0; distance /= 2) {
        __syncthreads();
        if (threadIdx.x < distance)
            *own += own[distance];
    }
    if (threadIdx.x == 0 && row < layout.rows)
        static_cast<T *>(d_output)[row] = T(*own);
}

template <typename T> cudaError_t launch_as(const Task &task, size_t turn, gpu_cuda_queue queue)
{
    const size_t items = task.bands * task.pieces;
    const size_t first = turn * task.items_per_turn;
    const size_t end = size_min(items, first + task.items_per_turn);
    const cudaError_t result = enqueue(
        queue, multiply<T>, size_divide_up(end - first, THREADS / WARP), THREADS, task, first, end);
    if (result || end < items || task.pieces == 1)
        return result;
    dim3 threads(1, ADDING_THREADS);
    while (threads.y > 1 && 2 * threads.x * SINGLES_PER_LANE <= task.pieces)
        threads = dim3(threads.x * 2, threads.y / 2);
    return enqueue(queue, add_pieces<T>, size_divide_up(task.rows, threads.y), threads, task,
                   task.routine.d_output);
}

cudaError_t measure_matvec(const gpu_routine *routine, gpu_cuda_queue queue, gpu_needs *needs)
{
    const Task task(*routine, queue);
    *needs = {task.scratch_bytes, size_divide_up(task.bands * task.pieces, task.items_per_turn)};
    return cudaSuccess;
}

cudaError_t launch_matvec(const gpu_routine *routine, size_t turn, gpu_cuda_queue queue)
{
    const Task task(*routine, queue);
    return routine->dtype == GPU_FLOAT64 ? launch_as<double>(task, turn, queue)
                                         : launch_as<float>(task, turn, queue);
}

} // namespace

const gpu_cuda_routine GPU_CUDA_MATVEC = {measure_matvec, launch_matvec};
