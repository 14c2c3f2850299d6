// Takes a sweep's steps over one cache-sized tile after another.
#include "gpu/cpu/evaluate.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "gpu/cpu/rows.hpp"
#include "gpu/steps/apply.h"
#include "gpu/steps/reduction.hpp"
#include "gpu/steps/source.hpp"

namespace
{

using cpu::TILE_LENGTH;
static_assert(TILE_LENGTH % GPU_RUN_LENGTH == 0, "a tile begins with a run");

// Values of any class, or elements of any dtype.
struct Room {
    alignas(64) char bytes[TILE_LENGTH * sizeof(uint64_t)];
};

// Calls `function` with a value of the unsigned type that has so many bytes.
template <typename Function> void with_size(size_t bytes, Function function)
{
    switch (bytes) {
    case sizeof(uint8_t):
        return function(uint8_t{});
    case sizeof(uint16_t):
        return function(uint16_t{});
    case sizeof(uint32_t):
        return function(uint32_t{});
    default:
        return function(uint64_t{});
    }
}

template <gpu_operation Operation, typename T>
gpu_partial reduce(const T *a, const T *b, size_t length)
{
    constexpr unsigned CAPACITY = Operation == GPU_STD ? 16 : 128;
    gpu_partial partial{};
    for (; length >= CAPACITY; length -= CAPACITY, a += CAPACITY, b += CAPACITY)
        gpu::merge<Operation, T>(partial, gpu::summarise<Operation, CAPACITY>(a, b, CAPACITY));
    if (length == 0)
        return partial;
    T last_a[CAPACITY];
    T last_b[CAPACITY];
    std::fill(std::copy_n(a, length, last_a), std::end(last_a), gpu::filler<Operation>(*a));
    std::fill(std::copy_n(b, length, last_b), std::end(last_b), T{});
    gpu::merge<Operation, T>(partial, gpu::summarise<Operation, CAPACITY>(last_a, last_b, length));
    return partial;
}

class Tile
{
  public:
    Tile(const gpu_piece &whole, gpu_findings *found, cpu::Tally *tallies)
        : piece(whole), findings(found), rows(whole, tallies)
    {
    }

    void evaluate(size_t tile_offset, size_t tile_length)
    {
        offset = tile_offset;
        length = tile_length;
        rows.enter(offset, length);
        const gpu_pass &pass = *piece.pass;
        for (const gpu_step *step = pass.steps; step < pass.steps + pass.step_count; step++) {
            results = find_free_room();
            const size_t bytes = gpu_dtype_bytes(gpu_dtype_class(gpu_dtype(step->dtype)));
            const bool gathers = step->operation == GPU_GATHER || step->operation == GPU_LOOKUP ||
                                 step->operation == GPU_SEARCH;
            a = find(step->a, step->operation == GPU_WHERE ? sizeof(int32_t) : bytes, spread[0]);
            b = step->b.origin && !gathers ? find(step->b, bytes, spread[1]) : a;
            accumulator = results;
            take(*step, bytes);
            if (step->save_slot != GPU_NO_SLOT)
                slots[step->save_slot] = accumulator;
        }
    }

  private:
    const gpu_piece &piece;
    gpu_findings *findings;
    cpu::Rows rows;
    size_t offset = 0;
    size_t length = 0;
    // These point to where the values lie, in a room or a place, so that none is copied.
    const void *a = nullptr;
    const void *b = nullptr;
    const void *accumulator = nullptr;
    const void *slots[GPU_MAX_SLOTS] = {};
    void *results = nullptr;
    Room rooms[GPU_MAX_SLOTS + 2];
    Room spread[3]; // for constants, and for elements on their way

    void *find_free_room()
    {
        return std::find_if(std::begin(rooms), std::end(rooms), [this](const Room &room) {
            return &room != accumulator &&
                   std::find(std::begin(slots), std::end(slots), &room) == std::end(slots);
        });
    }

    void *place(size_t number) const
    {
        return static_cast<char *>(piece.addresses[number]) +
               offset * piece.pass->place_bytes[number];
    }

    const void *find(gpu_operand operand, size_t bytes, Room &room) const
    {
        switch (operand.origin) {
        case GPU_FROM_SLOT:
            return slots[operand.index];
        case GPU_FROM_PLACE:
            return place(operand.index);
        case GPU_FROM_CONSTANT:
            with_size(bytes, [&](auto word) {
                std::fill_n(reinterpret_cast<decltype(word) *>(&room), length,
                            piece.pass->constants[operand.index].bits);
            });
            return &room;
        default:
            return accumulator;
        }
    }

    const int32_t *conditions() const
    {
        return static_cast<const int32_t *>(a);
    }

    template <typename Element> void gather(const gpu_step &step)
    {
        const auto *vector = static_cast<const Element *>(piece.addresses[step.extra]);
        const auto *indexes = static_cast<const int64_t *>(a);
        const uint64_t end = piece.pass->constants[step.b.index].bits;
        auto *elements = reinterpret_cast<Element *>(&spread[2]);
        for (size_t index = 0; index < length; index++) {
            const uint64_t from = uint64_t(indexes[index]) + (indexes[index] < 0 ? end : 0);
            elements[index] = from < end ? vector[from] : 0;
        }
        gpu_elements_widen(gpu_dtype(step.dtype), elements, results, length);
    }

    int64_t *run_of(size_t number) const
    {
        return static_cast<int64_t *>(piece.addresses[number]) +
               (piece.first + offset) / GPU_RUN_LENGTH;
    }

    void count_runs(const gpu_step &step)
    {
        int64_t *count = run_of(step.extra);
        for (size_t first = 0; first < length; first += GPU_RUN_LENGTH)
            *count++ = std::accumulate(conditions() + first,
                                       conditions() + std::min(length, first + GPU_RUN_LENGTH), 0);
    }

    template <typename Element> void compact(const gpu_step &step)
    {
        auto *elements = reinterpret_cast<Element *>(&spread[2]);
        gpu_elements_narrow(gpu_dtype(step.dtype), a, elements, length);
        size_t kept = 0;
        for (size_t index = 0; index < length; index++) {
            elements[kept] = elements[index];
            kept += static_cast<const int32_t *>(b)[index];
        }
        if (kept > 0)
            std::copy_n(elements, kept,
                        static_cast<Element *>(piece.addresses[step.extra]) +
                            *run_of(step.extra + 1));
    }

    template <gpu_operation Operation, typename T> void generate(const gpu_step &step)
    {
        if constexpr (gpu::GENERATES<Operation, T>) {
            const gpu::Recipe recipe =
                gpu::read_recipe<Operation>(piece.pass->constants + step.extra);
            const size_t first = piece.first + offset;
            for (size_t index = 0, count = length; index < count; index++)
                static_cast<T *>(results)[index] =
                    gpu::generate<Operation, T>(first + index, recipe);
        }
    }

#define REDUCE_CASE(constant, ...)                                                                 \
    case constant:                                                                                 \
        accumulator = a;                                                                           \
        if constexpr (gpu::REDUCES<constant, T>)                                                   \
            return gpu::merge<constant, T>(                                                        \
                findings->totals[step.extra],                                                      \
                reduce<constant>(static_cast<const T *>(a), static_cast<const T *>(b), length));   \
        return;
#define GENERATE_CASE(constant, ...)                                                               \
    case constant:                                                                                 \
        return generate<constant, T>(step);

    template <typename T> void reduce_or_generate(const gpu_step &step)
    {
        switch (step.operation) {
            GPU_REDUCTIONS(REDUCE_CASE)
            GPU_SOURCES(GENERATE_CASE)
        }
    }

#define CLASS_CASE(constant, type)                                                                 \
    case constant:                                                                                 \
        return reduce_or_generate<type>(step);

    void compute(const gpu_step &step, size_t bytes)
    {
        const gpu_rule rule = gpu_operation_rule(gpu_operation(step.operation));
        if (rule == GPU_REDUCING || rule == GPU_GENERATING) {
            switch (step.dtype) {
                GPU_CLASSES(CLASS_CASE)
            }
        }
        const gpu_operand third = {
            uint8_t(step.operation == GPU_WHERE ? GPU_FROM_SLOT : GPU_FROM_CONSTANT), step.extra};
        const bool has_third = step.operation == GPU_WHERE || step.operation == GPU_WITHIN;
        const void *const operands[] = {a, b, has_third ? find(third, bytes, spread[2]) : a};
        gpu_step_apply(&step, operands, results, length);
    }

#define ROW_CASE(constant, ...) case constant:

    void take(const gpu_step &step, size_t bytes)
    {
        const auto dtype = gpu_dtype(step.dtype);
        switch (step.operation) {
        case GPU_LOAD:
            return gpu_elements_widen(dtype, place(step.extra), results, length);
        case GPU_GATHER:
            return with_size(gpu_dtype_bytes(dtype),
                             [&](auto element) { gather<decltype(element)>(step); });
        case GPU_STORE:
            // A job may copy a place onto itself.
            if (a != place(step.extra))
                gpu_elements_narrow(dtype, a, place(step.extra), length);
            break;
        case GPU_CHECK:
            if (size_t(std::accumulate(conditions(), conditions() + length, 0)) != length)
                findings->failed_checks |= 1U << step.extra;
            break;
        case GPU_COUNT_RUNS:
            count_runs(step);
            break;
        case GPU_COMPACT:
            with_size(gpu_dtype_bytes(dtype),
                      [&](auto element) { compact<decltype(element)>(step); });
            break;
            GPU_CELL_STEPS(ROW_CASE)
            GPU_ROW_STEPS(ROW_CASE)
            if (rows.take(step, a, b, results))
                return;
            break;
        default:
            return compute(step, bytes);
        }
        accumulator = a;
    }
};

void evaluate(const gpu_piece &piece, size_t offset, size_t length, gpu_findings *findings,
              cpu::Tally *tallies)
{
    Tile tile(piece, findings, tallies);
    for (const size_t end = offset + length; offset < end; offset += TILE_LENGTH)
        tile.evaluate(offset, std::min(TILE_LENGTH, end - offset));
}

// Not inlined, so that other sweeps do not pay for its large frame.
[[gnu::noinline]] void evaluate_with_tallies(const gpu_piece &piece, size_t offset, size_t length,
                                             gpu_findings *findings)
{
    const gpu_pass &pass = *piece.pass;
    cpu::Tally tallies[GPU_MAX_TALLIES];
    const auto each_tally = [&](auto function) {
        for (const gpu_step *step = pass.steps; step < pass.steps + pass.step_count; step++) {
            if (gpu_operation_is_tally(step->operation))
                function(tallies[step->extra], *step);
        }
    };
    each_tally([&](cpu::Tally &tally, gpu_step step) { tally.open(piece, step, length); });
    evaluate(piece, offset, length, findings, tallies);
    each_tally([](cpu::Tally &tally, gpu_step step) { tally.close(step); });
}

} // namespace

void gpu_cpu_evaluate(const gpu_piece *piece, size_t offset, size_t length, gpu_findings *findings)
{
    if (piece->pass->tally_count)
        evaluate_with_tallies(*piece, offset, length, findings);
    else
        evaluate(*piece, offset, length, findings, nullptr);
}

void gpu_cpu_merge(const gpu_pass *pass, const gpu_partial *partials, size_t rows,
                   gpu_findings *findings)
{
    for (const gpu_step *step = pass->steps; step < pass->steps + pass->step_count; step++) {
        if (!gpu::is_reduction(step->operation))
            continue;
        gpu::with_merge_rule(*step, [&](auto operation, auto value) {
            constexpr auto merge = gpu::merge<decltype(operation)::OPERATION, decltype(value)>;
            gpu_partial total{};
            for (size_t row = 0; row < rows; row++)
                merge(total, partials[row * pass->reduction_count + step->extra]);
            merge(findings->totals[step->extra], total);
        });
    }
}
