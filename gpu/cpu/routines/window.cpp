// Moving windows on the host. gpu/steps/window.hpp has the method.
#include "gpu/steps/window.hpp"

#include <algorithm>

#include "gpu/cpu/routines/chunks.hpp"

namespace
{

using namespace gpu;
using namespace gpu::window;

constexpr size_t TILES_PER_CHUNK = 16;
constexpr size_t TILES_PER_CORE = 512; // in a turn

void load(gpu_dtype dtype, const void *input, size_t first, size_t count, double *values)
{
    with_dtype(dtype, [&](auto named) {
        constexpr gpu_dtype DTYPE = decltype(named)::value;
        const auto *elements = static_cast<const Stored<DTYPE> *>(input) + first;
        for (size_t index = 0; index < count; index++)
            values[index] = double(widen<DTYPE>(elements[index]));
    });
}

template <typename Rule> auto summarise_values(Rule rule, const double *values, size_t count)
{
    // Separate chains, so that one merge need not wait for the last.
    constexpr size_t CHAINS = 4;
    typename Rule::Summary chains[CHAINS];
    std::fill_n(chains, CHAINS, Rule::none());
    for (; count >= CHAINS; count -= CHAINS, values += CHAINS) {
        for (size_t chain = 0; chain < CHAINS; chain++)
            chains[chain] = Rule::merged(chains[chain], rule.of(values[chain]));
    }
    auto total = Rule::none();
    for (size_t index = 0; index < count; index++)
        total = Rule::merged(total, rule.of(values[index]));
    for (const auto &chain : chains)
        total = Rule::merged(total, chain);
    return total;
}

template <typename Rule> void summarise_tile(const Task<Rule> &task, size_t tile)
{
    double values[TILE];
    load(task.dtype, task.d_input, tile * TILE, TILE, values);
    task.record_tile(tile, summarise_values(task.rule, values, task.tail_start),
                     summarise_values(task.rule, values + task.tail_start, TILE - task.tail_start));
}

template <typename Rule> void slide_tile(const Task<Rule> &task, size_t tile)
{
    const Rule rule = task.rule;
    const size_t first = tile * task.tile_length;
    const size_t count = task.count_elements(tile);
    double *output = task.d_output + first;
    const size_t incomplete = size_min(count, task.count_early(tile, task.width - 1));
    std::fill_n(output, incomplete, NAN);
    if (incomplete == count)
        return;

    // The last segment is worked whole, even where the input ends within it.
    const size_t segment_length = task.segment_length;
    const size_t places = size_round_up(count, segment_length);
    const size_t absent = task.count_early(tile, task.width);
    double entering[TILE];
    double leaving[TILE];
    load(task.dtype, task.d_input, first, count, entering);
    std::fill(entering + count, entering + places, 0);
    std::fill_n(leaving, absent, 0);
    load(task.dtype, task.d_input, first + absent - task.width, places - absent, leaving + absent);

    typename Rule::Summary prefixes[TILE];
    typename Rule::Summary suffixes[TILE];
    task.complete_middle(tile);
    const auto middle = task.middle(tile);
    for (size_t start = 0; start < places; start += segment_length) {
        auto prefix = middle;
        auto suffix = Rule::none();
        for (size_t step = 0; step < segment_length; step++) {
            const size_t mirrored = start + segment_length - 1 - step;
            prefix = Rule::merged(prefix, rule.of(entering[start + step]));
            prefixes[start + step] = prefix;
            suffixes[mirrored] = suffix;
            suffix = Rule::merged(suffix, rule.of(leaving[mirrored]));
        }
    }
    for (size_t index = incomplete; index < count; index++)
        output[index] = rule.result(Rule::merged(prefixes[index], suffixes[index]));
}

template <typename Rule> void take_turn(const Task<Rule> &task, size_t turn, gpu_cpu_crew crew)
{
    const size_t first = turn * crew.cores * TILES_PER_CORE;
    const size_t end = size_min(task.tiles, first + crew.cores * TILES_PER_CORE);
    const auto share_tiles = [&](size_t stop, void (*work)(const Task<Rule> &, size_t)) {
        Chunks{first, stop, TILES_PER_CHUNK}.share(crew, [&](size_t tile, size_t chunk_end) {
            for (; tile < chunk_end; tile++)
                work(task, tile);
        });
    };
    if (const size_t needed = size_min(end, task.tiles - 1); task.reach && first < needed) {
        share_tiles(needed, summarise_tile);
        task.grow_tree(first, needed, [](const auto *children, auto *parents, size_t count) {
            for (size_t parent = 0; parent < count; parent++)
                parents[parent] = Task<Rule>::merge_children(children, parent);
        });
    }
    share_tiles(end, slide_tile);
}

} // namespace

gpu_needs gpu_cpu_window_measure(const gpu_routine *routine, gpu_cpu_crew crew)
{
    return measure(*routine, crew.cores * TILES_PER_CORE);
}

void gpu_cpu_window(const gpu_routine *routine, size_t turn, gpu_cpu_crew crew)
{
    with_rule(*routine, [&](auto rule) { take_turn(Task(*routine, rule), turn, crew); });
}
