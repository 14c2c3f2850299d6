// What the routines' kernels are written and launched with.
#pragma once

#include <type_traits>

#include "gpu/cuda/routines/routines.h"

namespace gpu
{

constexpr unsigned WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// Neighbouring elements that a thread reads or writes at once.
template <typename T, unsigned Length> struct alignas(Length * sizeof(T)) Pack {
    T elements[Length];
};

// Unlike with cudaLaunchKernel, the compiler checks the arguments' types.
template <typename... Parameters>
cudaError_t enqueue(gpu_cuda_queue queue, void (*kernel)(Parameters...), size_t blocks,
                    dim3 threads, std::common_type_t<Parameters>... arguments)
{
    void *addresses[] = {&arguments...};
    return cudaLaunchKernel(kernel, dim3(unsigned(blocks)), threads, addresses, 0, queue.stream);
}

} // namespace gpu
