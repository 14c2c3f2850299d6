// Takes a pass's steps over one cache-sized tile after another. The compiler vectorises each step.
#include "gpu/cpu/evaluate.h"

#include <algorithm>

#include "gpu/expr/reduction.hpp"

namespace
{

constexpr size_t TILE_LENGTH = 512;
constexpr unsigned RUN_LENGTH = 16;

template <typename T> class Tile
{
  public:
    explicit Tile(const gpu_piece &whole) : piece(whole) {}

    void evaluate(size_t tile_offset)
    {
        offset = tile_offset;
        length = std::min(TILE_LENGTH, piece.length - offset);
        const gpu_pass &pass = *piece.pass;
        for (const gpu_step *step = pass.steps; step < pass.steps + pass.step_count; step++) {
            results = turns[accumulator == turns[0]];
            const T *a = find(step->a, spread[0]);
            const T *b = step->b.origin ? find(step->b, spread[1]) : a;
            take(*step, a, b);
            if (step->save_slot != GPU_NO_SLOT)
                std::copy_n(accumulator, length, slots[step->save_slot]);
        }
    }

  private:
    const gpu_piece &piece;
    size_t offset = 0;
    size_t length = 0;
    const T *accumulator = nullptr; // a reduction leaves its argument there, wherever that lies
    T *results = nullptr;
    T turns[2][TILE_LENGTH]; // so that no step writes what it reads
    T spread[2][TILE_LENGTH];
    T slots[GPU_MAX_SLOTS][TILE_LENGTH];

    T *place(size_t number) const
    {
        return static_cast<T *>(piece.addresses[number]) + offset;
    }

    const T *find(gpu_operand operand, T *room) const
    {
        switch (operand.origin) {
        case GPU_FROM_SLOT:
            return slots[operand.index];
        case GPU_FROM_PLACE:
            return place(operand.index);
        case GPU_FROM_CONSTANT:
            std::fill_n(room, length, gpu::from_constant<T>(piece.pass->constants[operand.index]));
            return room;
        default:
            return accumulator;
        }
    }

    template <gpu_operation Operation> void apply(const T *a, const T *b, const T *c)
    {
        const size_t count = length;
        T *__restrict out = results;
        for (size_t index = 0; index < count; index++)
            out[index] = gpu::apply<Operation>(a[index], b[index], c[index]);
    }

    template <gpu_operation Operation> void reduce(const T *a, const T *b, gpu_partial &total)
    {
        gpu_partial partial{};
        for (size_t first = 0; first < length; first += RUN_LENGTH) {
            const auto count = unsigned(std::min(size_t{RUN_LENGTH}, length - first));
            gpu::merge<Operation, T>(
                partial, gpu::summarise<Operation, RUN_LENGTH>(a + first, b + first, count));
        }
        gpu::merge<Operation, T>(total, partial);
        accumulator = a;
    }

    template <gpu_operation Operation> void generate(const gpu_number *constants)
    {
        const gpu::Recipe recipe = gpu::read_recipe<Operation>(constants);
        for (size_t index = 0; index < length; index++)
            results[index] = gpu::generate<Operation, T>(piece.first + offset + index, recipe);
    }

    void slice(const gpu_number *constants)
    {
        const T *vector = static_cast<const T *>(piece.addresses[1]) - piece.first;
        for (size_t index = 0; index < length; index++)
            results[index] = vector[constants[0].integer +
                                    int64_t(piece.first + offset + index) * constants[1].integer];
    }

#define APPLY_CASE(constant, ...)                                                                  \
    case constant:                                                                                 \
        return apply<constant>(a, b, (constant) == GPU_WHERE ? slots[step.extra] : a);
#define REDUCE_CASE(constant, ...)                                                                 \
    case constant:                                                                                 \
        return reduce<constant>(a, b, piece.totals[step.extra]);
#define GENERATE_CASE(constant, ...)                                                               \
    case constant:                                                                                 \
        return generate<constant>(piece.pass->constants + step.extra);

    void take(const gpu_step &step, const T *a, const T *b)
    {
        accumulator = results;
        switch (step.operation) {
            GPU_ELEMENTWISE(APPLY_CASE)
            GPU_REDUCTIONS(REDUCE_CASE)
            GPU_SOURCES(GENERATE_CASE)
        case GPU_SLICE:
            return slice(piece.pass->constants);
        default:
            std::copy_n(a, length, place(GPU_RESULT_PLACE));
        }
    }
};

template <typename T> void evaluate(const gpu_piece &piece)
{
    Tile<T> tile(piece);
    for (size_t offset = 0; offset < piece.length; offset += TILE_LENGTH)
        tile.evaluate(offset);
}

template <typename T>
void merge_rows(const gpu_piece &piece, const gpu_partial *partials, size_t rows)
{
    const size_t columns = piece.pass->reduction_count;
    for (size_t column = 0; column < columns; column++) {
        gpu_partial total{};
        for (size_t row = 0; row < rows; row++)
            gpu::merge_any<T>(piece.pass->reductions[column], total,
                              partials[row * columns + column]);
        gpu::merge_any<T>(piece.pass->reductions[column], piece.totals[column], total);
    }
}

} // namespace

#define EVALUATE_CASE(constant, name, type)                                                        \
    case constant:                                                                                 \
        return evaluate<type>(*piece);

void gpu_cpu_evaluate(const gpu_piece *piece)
{
    switch (piece->dtype) {
        GPU_DTYPES(EVALUATE_CASE)
    }
}

void gpu_cpu_merge(const gpu_piece *piece, const gpu_partial *partials, size_t rows)
{
    if (gpu_dtype_is_integer(piece->dtype))
        merge_rows<int64_t>(*piece, partials, rows);
    else
        merge_rows<double>(*piece, partials, rows);
}
