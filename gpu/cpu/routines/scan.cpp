// CUMSUM and OFFSETS. An output is the sum of the chunks before its own, plus a sum from the start
// of its own. Chunks have one length, so the roundings do not depend on the number of cores.
#include <utility>

#include "gpu/cpu/routines/chunks.hpp"
#include "gpu/steps/running_sum.hpp"

namespace
{

using namespace gpu;

constexpr size_t CHUNK_LENGTH = 1 << 16;

// Returns the chunk's own sum.
template <typename Running, typename Sum = typename Running::Sum>
Sum scan_chunk(const gpu_routine &routine, const typename Running::Input *input, size_t first,
               size_t end, Sum earlier_chunks)
{
    auto *output = static_cast<typename Running::Output *>(routine.d_output);
    const bool is_offsets = routine.operation == GPU_OFFSETS;
    Sum sum = Running::NOTHING;
    for (size_t index = first; index < end; index++) {
        const Sum before = sum;
        sum += Running::term(input[index]);
        output[index] = Running::output(earlier_chunks + before, earlier_chunks + sum, is_offsets);
    }
    return sum;
}

// The scratch memory holds the sum of the earlier turns, and then a sum for each chunk of this one.
template <typename Running>
void scan(const gpu_routine &routine, const typename Running::Input *input, Chunks chunks,
          gpu_cpu_crew crew)
{
    using Sum = typename Running::Sum;
    Sum &total = *static_cast<Sum *>(routine.d_scratch);
    Sum *sums = &total + 1;
    if (chunks.first == 0)
        total = Running::NOTHING;
    if (!crew.helpers || chunks.count() <= 2) {
        for (size_t first = chunks.first; first < chunks.end; first += CHUNK_LENGTH)
            total += scan_chunk<Running>(routine, input, first,
                                         size_min(chunks.end, first + CHUNK_LENGTH), total);
        return;
    }
    const auto sum_at = [&](size_t first) -> Sum & {
        return sums[(first - chunks.first) / CHUNK_LENGTH];
    };
    chunks.share(crew, [&](size_t first, size_t end) {
        Sum sum = Running::NOTHING;
        for (size_t index = first; index < end; index++)
            sum += Running::term(input[index]);
        sum_at(first) = sum;
    });
    for (size_t chunk = 0; chunk < chunks.count(); chunk++)
        sums[chunk] = std::exchange(total, total + sums[chunk]);
    chunks.share(crew, [&](size_t first, size_t end) {
        scan_chunk<Running>(routine, input, first, end, sum_at(first));
    });
}

Chunks chunks_of(const gpu_routine &routine, size_t turn, gpu_cpu_crew crew)
{
    const size_t first = turn * turn_length(crew);
    return {first, size_min(routine.length, first + turn_length(crew)), CHUNK_LENGTH};
}

} // namespace

gpu_needs gpu_cpu_scan_measure(const gpu_routine *routine, gpu_cpu_crew crew)
{
    return {(1 + chunks_of(*routine, 0, crew).count()) * sizeof(uint64_t),
            size_divide_up(routine->length, turn_length(crew))};
}

void gpu_cpu_scan(const gpu_routine *routine, size_t turn, gpu_cpu_crew crew)
{
    with_running_sum(*routine, [&](auto running, auto *input) {
        scan<decltype(running)>(*routine, input, chunks_of(*routine, turn, crew), crew);
    });
}
