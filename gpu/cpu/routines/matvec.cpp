// The product of a matrix and a vector on the host. Its items are the pieces of rows. They go down
// the matrix before they go across, so that a stretch of the vector stays in the cache.
#include "gpu/steps/matvec.hpp"

#include "gpu/cpu/routines/chunks.hpp"

namespace
{

using namespace gpu;
using namespace gpu::matvec;

constexpr size_t ITEM_COST = 8; // in elements, besides its own
constexpr size_t CHUNK_COST = size_t{1} << 17;
constexpr size_t CHUNKS_PER_CORE = 128; // in a turn

size_t count_items_per_chunk(const Layout &layout)
{
    return CHUNK_COST / (layout.piece_length + ITEM_COST);
}

size_t count_items_per_turn(const Layout &layout, gpu_cpu_crew crew)
{
    return count_items_per_chunk(layout) * CHUNKS_PER_CORE * crew.cores;
}

template <gpu_dtype Dtype>
GPU_INLINE Real<Dtype> dot(const Stored<Dtype> *row, const Real<Dtype> *vector, size_t length)
{
    // Separate chains, which the compiler puts in vector registers.
    constexpr size_t CHAINS = 16;
    Real<Dtype> total = 0;
    size_t column = 0;
    if (length >= CHAINS) {
        Real<Dtype> chains[CHAINS] = {};
        for (; column + CHAINS <= length; column += CHAINS) {
#pragma GCC unroll 1 // or it vectorises the outer loop instead
            for (size_t chain = 0; chain < CHAINS; chain++)
                chains[chain] +=
                    Real<Dtype>(widen<Dtype>(row[column + chain])) * vector[column + chain];
        }
        for (size_t chain = 0; chain < 4; chain++)
            total += (chains[chain] + chains[chain + 4]) + (chains[chain + 8] + chains[chain + 12]);
    }
    for (size_t rest = 0; rest < length % CHAINS; rest++)
        total += Real<Dtype>(widen<Dtype>(row[column + rest])) * vector[column + rest];
    return total;
}

template <gpu_dtype Dtype>
void multiply(const gpu_routine &routine, const Layout &layout, size_t item, size_t end)
{
    const auto *matrix = static_cast<const Stored<Dtype> *>(routine.d_input);
    const auto *vector = static_cast<const Real<Dtype> *>(routine.d_vector);
    auto *sums = static_cast<Real<Dtype> *>(layout.d_sums);
    for (size_t piece = item / layout.rows, row = item % layout.rows; item < end;
         piece++, row = 0) {
        const size_t column = piece * layout.piece_length;
        const size_t length = size_min(layout.piece_length, routine.width - column);
        for (; row < layout.rows && item < end; row++, item++)
            sums[row * layout.pieces + piece] =
                dot<Dtype>(matrix + row * routine.width + column, vector + column, length);
    }
}

template <typename T> void add_pieces(const Layout &layout, T *output)
{
    const auto *sums = static_cast<const T *>(layout.d_sums);
    for (size_t row = 0; row < layout.rows; row++) {
        double total = 0;
        for (size_t piece = 0; piece < layout.pieces; piece++)
            total += *sums++;
        output[row] = T(total);
    }
}

} // namespace

gpu_needs gpu_cpu_matvec_measure(const gpu_routine *routine, gpu_cpu_crew crew)
{
    const Layout layout(*routine);
    return {layout.scratch_bytes,
            size_divide_up(layout.rows * layout.pieces, count_items_per_turn(layout, crew))};
}

void gpu_cpu_matvec(const gpu_routine *routine, size_t turn, gpu_cpu_crew crew)
{
    const Layout layout(*routine);
    const size_t items = layout.rows * layout.pieces;
    const size_t per_turn = count_items_per_turn(layout, crew);
    const size_t end = size_min(items, (turn + 1) * per_turn);
    const Chunks chunks{turn * per_turn, end, count_items_per_chunk(layout)};
    chunks.share(crew, [&](size_t item, size_t chunk_end) {
        with_dtype(routine->dtype, [&](auto named) {
            multiply<decltype(named)::value>(*routine, layout, item, chunk_end);
        });
    });
    if (end < items || layout.pieces == 1)
        return;
    if (routine->dtype == GPU_FLOAT64)
        add_pieces(layout, static_cast<double *>(routine->d_output));
    else
        add_pieces(layout, static_cast<float *>(routine->d_output));
}
