#include "gpu/cpu/rows.hpp"

#include <numeric>

namespace cpu
{

static_assert(TILE_LENGTH - 1 <= UINT8_MAX, "a row's number fits in a byte");

namespace
{

// The compiler vectorises most of them.
template <typename Result, typename Function>
GPU_INLINE void fill_each(Result *__restrict results, size_t length, Function function)
{
    for (size_t row = 0; row < length; row++)
        results[row] = function(row);
}

#ifdef __x86_64__
// Without AVX2, finding bins takes several times as long.
template <typename Result, typename Function>
[[gnu::target("avx2")]] void fill_with_avx2(Result *results, size_t length, Function function)
{
    fill_each(results, length, function);
}
#endif

template <typename Result, typename Function>
void fill(Result *results, size_t length, Function function)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return fill_with_avx2(results, length, function);
#endif
    fill_each(results, length, function);
}

template <gpu_operation Operation, typename T>
void find_cells(gpu::CellStep<Operation, T> step, const void *a, const void *b, void *results,
                size_t length)
{
    const auto *values = static_cast<const gpu::CellOperand<Operation, T> *>(a);
    const auto *columns = static_cast<const int32_t *>(b);
    fill(static_cast<decltype(step(*values, 0)) *>(results), length,
         [=](size_t row) { return step(values[row], gpu::READS_B<Operation> ? columns[row] : 0); });
}

} // namespace

void Rows::begin_filtering()
{
    if (!is_filtered)
        std::fill_n(kept, length, 1);
    is_filtered = true;
}

void Rows::keep_passed(size_t filter)
{
    begin_filtering();
    for (size_t row = 0, end = length; row < end; row++)
        kept[row] &= passed[filter][row];
    is_listed = false;
}

// Without a branch, which a filter's pattern would defeat.
void Rows::list()
{
    size_t count = is_filtered ? 0 : length;
    if (is_listed)
        return;
    if (!is_filtered)
        std::iota(listed, listed + length, 0);
    for (size_t row = 0, end = is_filtered ? length : 0; row < end; row++) {
        listed[count] = uint8_t(row);
        count += kept[row];
    }
    listed_count = count;
    is_listed = true;
}

void Rows::number_runs(uint64_t run_length, int32_t *cells) const
{
    auto run = int32_t(first / run_length);
    uint64_t rest = run_length - first % run_length;
    for (size_t row = 0; row < length; row += rest, rest = run_length)
        std::fill_n(cells + row, std::min<uint64_t>(rest, length - row), run++);
}

template <typename T> void Rows::tally(const gpu_step &step, const void *a, const T *b)
{
    list();
    gpu::with_growth(step.operation, step.dtype, [&](auto growing) {
        using Growing = decltype(growing);
        const auto *cells = static_cast<const uint32_t *>(a);
        if constexpr (Growing::KIND == gpu::Growth::MAXIMUM) {
            gpu::Bits<T> bits[TILE_LENGTH];
            find_cells<GPU_ORDER, T>({nullptr, step.operation == GPU_TALLY_MIN}, b, b, bits,
                                     length);
            tallies[step.extra].add<Growing>(cells, bits, listed, listed_count);
        } else if constexpr (gpu::IS_REAL<T> == (Growing::KIND == gpu::Growth::REAL_SUM)) {
            tallies[step.extra].add<Growing>(cells, b, listed, listed_count);
        }
    });
}

#define CELL_CASE(constant, ...)                                                                   \
    case constant:                                                                                 \
        if constexpr (gpu::HAS_CLASS<constant, T>)                                                 \
            find_cells<constant, T>({constants, step.extra}, a, b, results, length);               \
        return true;

template <typename T>
bool Rows::take_in_class(const gpu_step &step, const void *a, const void *b, void *results)
{
    const gpu_number *constants = piece.pass->constants;
    const auto *values = static_cast<const T *>(a);
    auto *cells = static_cast<int32_t *>(results);
    const auto constant = [=](size_t number) { return gpu::reinterpret<T>(constants[number]); };
    switch (step.operation) {
        GPU_CELL_STEPS(CELL_CASE)
    case GPU_FILTER:
        fill(passed[step.b.index], length,
             [=, low = constant(step.extra), high = constant(step.extra + 1)](size_t row) {
                 return (values[row] >= low) & (values[row] <= high);
             });
        keep_passed(step.b.index);
        return false;
    case GPU_REFILTER:
        is_filtered = is_listed = false;
        for (unsigned bits = step.extra << 8 | step.b.index; bits; bits &= bits - 1)
            keep_passed(__builtin_ctz(bits));
        return false;
    case GPU_MASK:
        begin_filtering();
        fill(static_cast<T *>(results), length, [=, filler = constant(step.extra)](size_t row) {
            const T value = values[row];
            return kept[row] ? value : filler;
        });
        return true;
    case GPU_RUN:
        number_runs(constants[step.extra].bits, cells);
        return true;
    case GPU_LOOKUP:
        fill(cells, length, [=, end = constants[step.b.index].bits](size_t row) {
            const uint32_t cell = static_cast<const uint32_t *>(a)[row];
            return cell < end ? static_cast<const int32_t *>(piece.addresses[step.extra])[cell]
                              : gpu::NO_CELL;
        });
        return true;
    case GPU_SEARCH:
        fill(cells, length, [=, end = uint32_t(constants[step.b.index].bits)](size_t row) {
            return gpu::search(static_cast<const T *>(piece.addresses[step.extra]), end,
                               values[row]);
        });
        return true;
    default:
        tally(step, a, static_cast<const T *>(b));
        return false;
    }
}

#define CLASS_CASE(constant, type)                                                                 \
    case constant:                                                                                 \
        return take_in_class<type>(step, a, b, results);

bool Rows::take(const gpu_step &step, const void *a, const void *b, void *results)
{
    switch (step.dtype) {
        GPU_CLASSES(CLASS_CASE)
    }
    return false;
}

} // namespace cpu
