// The arithmetic of CUMSUM and OFFSETS, for both back ends.
#pragma once

#include "gpu/steps/values.hpp"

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
    if (routine.operation == GPU_CUMSUM) {
        switch (routine.dtype) {
#define GPU_RUNNING_SUM_CASE(constant, name, type, ...)                                            \
    case constant:                                                                                 \
        return visit(RunningSum<constant>{}, static_cast<const type *>(routine.d_input));
            GPU_DTYPES(GPU_RUNNING_SUM_CASE)
        }
    }
    return visit(RunningSum<GPU_INT64>{}, static_cast<const int64_t *>(routine.d_output));
}

} // namespace gpu
