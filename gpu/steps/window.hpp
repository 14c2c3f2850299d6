// The arithmetic of moving windows. Nothing is ever subtracted from a summary, so an element that
// has left a window leaves no trace.
//
// The output is cut into tiles, and a tile into segments as long as the window. An element's window
// is then its segment up to itself, and what follows the element one width earlier in that one's
// segment. A window wider than a tile has one segment to a tile, and between those two parts lies a
// middle that the whole tile shares. It is merged from a tree of the tiles' totals.
#pragma once

#include "gpu/steps/any_dtype.hpp"
#include "gpu/steps/reduction.hpp"

extern "C" {
#include "gpu/steps/routine.h"
}

namespace gpu::window
{

constexpr unsigned TILE = 2048;
constexpr unsigned BRANCHES = 16;

// SUM and MEAN
struct Sums {
    using Summary = double;
    double divisor;
    double reciprocal = 1 / divisor;

    static GPU_INLINE Summary none()
    {
        return -0.0;
    }
    static GPU_INLINE Summary of(double element)
    {
        return element;
    }
    static GPU_INLINE Summary merged(Summary left, Summary right)
    {
        return left + right;
    }
    GPU_INLINE double result(Summary sum) const
    {
#ifdef __CUDA_ARCH__
        // A GPU divides slowly. The remainder mends the product's rounding, unless that is
        // infinite.
        const double product = sum * reciprocal;
        const double remainder = fma(-product, divisor, sum);
        return fabs(remainder) > 0 ? fma(remainder, reciprocal, product) : product;
#else
        return sum / divisor;
#endif
    }
};

// MAX, and MIN as that of the negated elements.
struct Extremes {
    using Summary = double;
    double sign;

    static GPU_INLINE Summary none()
    {
        return -HUGE_VAL;
    }
    GPU_INLINE Summary of(double element) const
    {
        return sign * element;
    }
    static GPU_INLINE Summary merged(Summary left, Summary right)
    {
        return apply<GPU_MAXIMUM>(left, right);
    }
    GPU_INLINE double result(Summary highest) const
    {
        return sign * highest;
    }
};

// STD and VAR
struct Spreads {
    using Summary = gpu_partial;
    double divisor;
    bool takes_root;

    static GPU_INLINE Summary none()
    {
        return {};
    }
    static GPU_INLINE Summary of(double element)
    {
        return {reinterpret<gpu_number>(element), 1, 0, std::isfinite(element) ? 0 : double(NAN)};
    }
    static GPU_INLINE Summary merged(Summary left, const Summary &right)
    {
        merge<GPU_STD, double>(left, right);
        return left;
    }
    GPU_INLINE double result(const Summary &spread) const
    {
        const double variance = spread.squares / divisor;
        return takes_root ? std::sqrt(variance) : variance;
    }
};

template <typename Function> auto with_rule(const gpu_routine &routine, Function function)
{
    const gpu_operation reduction = routine.reduction;
    const auto width = double(routine.width);
    if (reduction == GPU_MIN || reduction == GPU_MAX)
        return function(Extremes{reduction == GPU_MAX ? 1.0 : -1.0});
    if (reduction == GPU_STD || reduction == GPU_VAR)
        return function(
            Spreads{width < routine.ddof ? 0 : width - routine.ddof, reduction == GPU_STD});
    return function(Sums{reduction == GPU_MEAN ? width : 1});
}

// How a routine is cut up. Only wide windows have scratch memory, which holds a middle for each
// tile and then the tree's levels, from the tiles' totals up. All that a tile needs of it comes
// from earlier tiles.
struct Layout {
    size_t width;
    unsigned segment_length;
    unsigned tile_length;
    size_t tiles;
    size_t reach;        // a tile's middle begins so many tiles before it, or 0 if it has none
    unsigned tail_start; // and at this element of that tile

    explicit Layout(const gpu_routine &routine)
        : width(size_min(routine.width, routine.length + 1)),
          segment_length(unsigned(size_min(width, TILE))),
          tile_length(TILE - TILE % segment_length),
          tiles(size_divide_up(routine.length, tile_length)), reach((width - 1) / TILE),
          tail_start(unsigned((reach + 1) * TILE - width))
    {
    }

    size_t count_summaries() const
    {
        return reach ? 2 * tiles + tiles / (BRANCHES - 1) : 0;
    }
};

// What the threads of either back end work from.
template <typename Rule> struct Task : Layout {
    using Summary = typename Rule::Summary;
    Rule rule;
    gpu_dtype dtype;
    size_t length;
    const void *d_input;
    double *d_output;
    Summary *d_summaries;

    Task(const gpu_routine &routine, Rule its_rule)
        : Layout(routine), rule(its_rule), dtype(routine.dtype), length(routine.length),
          d_input(routine.d_input), d_output(static_cast<double *>(routine.d_output)),
          d_summaries(static_cast<Summary *>(routine.d_scratch))
    {
    }

    // How many elements the tile has.
    GPU_INLINE unsigned count_elements(size_t tile) const
    {
        const size_t rest = length - tile * tile_length;
        return rest < tile_length ? unsigned(rest) : tile_length;
    }

    // How many places at the tile's start have fewer than `distance` elements before them.
    GPU_INLINE unsigned count_early(size_t tile, size_t distance) const
    {
        const size_t first = tile * tile_length;
        return first >= distance ? 0 : distance - first < TILE ? unsigned(distance - first) : TILE;
    }

    // `head` is of the tile's elements before tail_start, and `tail` of the rest.
    GPU_INLINE void record_tile(size_t tile, const Summary &head, const Summary &tail) const
    {
        d_summaries[tiles + tile] = Rule::merged(head, tail);
        if (tile + reach < tiles)
            d_summaries[tile + reach] = tail;
    }

    // Calls `function(d_children, d_parents, count)` for the nodes that the tiles from `first` up
    // to `end` complete, a level at a time.
    template <typename Function> void grow_tree(size_t first, size_t end, Function function) const
    {
        Summary *d_level = d_summaries + tiles;
        for (size_t span = BRANCHES; span < reach && first / span < end / span; span *= BRANCHES) {
            Summary *d_above = d_level + tiles / (span / BRANCHES);
            function(d_level + first / span * BRANCHES, d_above + first / span,
                     end / span - first / span);
            d_level = d_above;
        }
    }

    static GPU_INLINE Summary merge_children(const Summary *d_children, size_t parent)
    {
        Summary total = Rule::none();
        for (unsigned child = 0; child < BRANCHES; child++)
            total = Rule::merged(total, d_children[parent * BRANCHES + child]);
        return total;
    }

    // Adds the whole tiles to the tail that record_tile left. The tree must reach up to `tile`.
    GPU_INLINE void complete_middle(size_t tile) const
    {
        if (!reach || tile < reach)
            return;
        Summary middle = d_summaries[tile];
        size_t level = tiles;
        for (size_t first = tile - reach + 1, end = tile, nodes = tiles; first < end;
             first /= BRANCHES, end /= BRANCHES, level += nodes, nodes /= BRANCHES) {
            while (first < end && first % BRANCHES)
                middle = Rule::merged(middle, d_summaries[level + first++]);
            while (first < end && end % BRANCHES)
                middle = Rule::merged(middle, d_summaries[level + --end]);
        }
        d_summaries[tile] = middle;
    }

    GPU_INLINE Summary middle(size_t tile) const
    {
        return reach && tile >= reach ? d_summaries[tile] : Rule::none();
    }
};

inline gpu_needs measure(const gpu_routine &routine, size_t tiles_per_turn)
{
    const Layout layout(routine);
    const size_t summary_bytes = with_rule(routine, [](auto rule) { return sizeof rule.none(); });
    return {layout.count_summaries() * summary_bytes, size_divide_up(layout.tiles, tiles_per_turn)};
}

} // namespace gpu::window
