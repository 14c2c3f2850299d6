// Lets one routine read every dtype.
#pragma once

#include "gpu/steps/values.hpp"

namespace gpu
{

#define GPU_DTYPE_CALL(constant, ...)                                                              \
    case constant:                                                                                 \
        return function(std::integral_constant<gpu_dtype, constant>{});

// Calls `function` with a value whose type has `dtype` as its constant `value`. The function may be
// one for the host alone.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <typename Function> GPU_INLINE auto with_dtype(gpu_dtype dtype, Function function)
{
    switch (dtype) {
        GPU_DTYPES(GPU_DTYPE_CALL)
    }
    __builtin_unreachable();
}

} // namespace gpu
