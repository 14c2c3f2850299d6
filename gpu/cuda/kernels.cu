#include "gpu/cuda/kernels.h"

#include <algorithm>

namespace
{

constexpr unsigned BLOCK_THREADS = 256;

// The host link is the limit, and this many blocks fill it. More would only lengthen the line of
// reads that a small job's reads must join.
constexpr size_t BLOCKS_PER_LAUNCH = 64;

// A launch costs more as its parameters grow, so a lone job gets a short table.
constexpr size_t FEW_PIECES = 4;

template <size_t Capacity> struct PieceTable {
    gpu_piece pieces[Capacity];
};

template <typename T> struct alignas(GPU_ALIGNMENT_BYTES) Pack {
    static constexpr unsigned LENGTH = GPU_ALIGNMENT_BYTES / sizeof(T);
    T elements[LENGTH];
};

template <typename T> __device__ void add_piece(const gpu_piece &piece)
{
    const size_t first = size_t{blockIdx.x} * BLOCK_THREADS + threadIdx.x;
    const size_t stride = size_t{gridDim.x} * BLOCK_THREADS;
    const size_t packs = piece.bytes / sizeof(Pack<T>);

    // The tail's reads leave first, so that they share a round trip with those of the packs.
    const size_t tail = packs * Pack<T>::LENGTH + first;
    const bool has_tail = tail < piece.bytes / sizeof(T);
    const T tail_a = has_tail ? static_cast<const T *>(piece.a)[tail] : T{};
    const T tail_b = has_tail ? static_cast<const T *>(piece.b)[tail] : T{};

    for (size_t index = first; index < packs; index += stride) {
        Pack<T> a = static_cast<const Pack<T> *>(piece.a)[index];
        const Pack<T> b = static_cast<const Pack<T> *>(piece.b)[index];
#pragma unroll
        for (unsigned element = 0; element < Pack<T>::LENGTH; element++)
            a.elements[element] += b.elements[element];
        static_cast<Pack<T> *>(piece.a)[index] = a;
    }
    if (has_tail)
        static_cast<T *>(piece.a)[tail] = tail_a + tail_b;
}

#define ADD_CASE(constant, name, type)                                                             \
    case constant:                                                                                 \
        add_piece<type>(piece);                                                                    \
        break;

// One row of blocks for each piece.
template <size_t Capacity>
__global__ void __launch_bounds__(BLOCK_THREADS) add(const PieceTable<Capacity> table)
{
    const gpu_piece piece = table.pieces[blockIdx.y];
    switch (piece.dtype) {
        GPU_DTYPES(ADD_CASE)
    }
}

template <size_t Capacity>
cudaError_t launch(cudaStream_t stream, const gpu_piece *d_pieces, size_t count)
{
    PieceTable<Capacity> table{};
    size_t longest_bytes = 1;
    for (size_t index = 0; index < count; index++) {
        table.pieces[index] = d_pieces[index];
        longest_bytes = std::max(longest_bytes, d_pieces[index].bytes);
    }
    const size_t columns =
        std::min(size_divide_up(longest_bytes, size_t{BLOCK_THREADS} * GPU_ALIGNMENT_BYTES),
                 size_divide_up(BLOCKS_PER_LAUNCH, count));
    void *arguments[] = {&table};
    return cudaLaunchKernel(add<Capacity>, dim3(columns, count), dim3(BLOCK_THREADS), arguments, 0,
                            stream);
}

} // namespace

cudaError_t gpu_cuda_launch_add(cudaStream_t stream, const gpu_piece *d_pieces, size_t count)
{
    return count <= FEW_PIECES ? launch<FEW_PIECES>(stream, d_pieces, count)
                               : launch<GPU_MAX_PIECES>(stream, d_pieces, count);
}

const int *gpu_cuda_architectures(void)
{
    static const int BUILT[] = {__CUDA_ARCH_LIST__, 0};
    return BUILT;
}
