// The arithmetic of CUMSUM and OFFSETS, for both back ends.
#pragma once

#include "gpu/steps/any_dtype.hpp"

extern "C" {
#include "gpu/steps/routine.h"
}

namespace gpu
{

template <gpu_dtype Dtype> struct RunningSum {
    static constexpr bool IS_FLOAT = IS_REAL<Computed<Dtype>>;
    using Input = Stored<Dtype>;
    using Sum = std::conditional_t<IS_FLOAT, double, uint64_t>; // unsigned, so that it may wrap
    using Output = std::conditional_t<IS_FLOAT, Input, uint64_t>;

    // Adding +0 would turn a sum of -0 into +0.
    static constexpr Sum NOTHING = Sum(-0.0);

    static GPU_INLINE Sum term(Input element)
    {
        return Sum(widen<Dtype>(element));
    }

    // `before` is the sum without the element, and `through` with it.
    static GPU_INLINE Output output(Sum before, Sum through, bool is_offsets)
    {
        if constexpr (IS_FLOAT)
            return narrow<Dtype>(convert<Dtype>(through));
        else
            return Dtype == GPU_INT64 && is_offsets ? before : through;
    }
};

// Calls `visit` with the routine's RunningSum and its input.
template <typename Visit> auto with_running_sum(const gpu_routine &routine, Visit visit)
{
    const bool is_offsets = routine.operation == GPU_OFFSETS;
    const void *input = is_offsets ? routine.d_output : routine.d_input;
    return with_dtype(is_offsets ? GPU_INT64 : routine.dtype, [&](auto named) {
        using Running = RunningSum<decltype(named)::value>;
        return visit(Running{}, static_cast<const typename Running::Input *>(input));
    });
}

} // namespace gpu
