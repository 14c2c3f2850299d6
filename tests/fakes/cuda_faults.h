/* A CUDA runtime with no GPU under it, steered by the environment:
 *   FAKE_CUDA_DEVICES  how many devices there are (default 1)
 *   FAKE_CUDA_DRIVER   what cudaDriverGetVersion gives (default: the runtime's version)
 *   FAKE_CUDA_MAJOR    device 0's major compute capability (default 9)
 *   FAKE_CUDA_FAULT    FUNCTION:CODE:N makes the Nth call of that function fail
 *   FAKE_CUDA_SLOW_MS  how long each launch takes */
#pragma once

#include <cuda_runtime_api.h>

int fake_setting(const char *name, int fallback);

/* The result planted for this call of `function`, usually success. */
cudaError_t fake_fault(const char *function);
