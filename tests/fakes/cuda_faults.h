/* A CUDA runtime with no GPU under it, steered by the environment:
 *   FAKE_CUDA_DEVICES  how many devices there are (default 1)
 *   FAKE_CUDA_DRIVER   what cudaDriverGetVersion gives (default: the runtime's version)
 *   FAKE_CUDA_LAGGING  1 for a driver that is older than the runtime, and yet starts
 *   FAKE_CUDA_NAME     their name
 *   FAKE_CUDA_MAJOR    device 0's major compute capability (default 9)
 *   FAKE_CUDA_MINOR    and its minor (default 0)
 *   FAKE_CUDA_INTEGRATED 1 for devices that share the host's memory
 *   FAKE_CUDA_POOLS    0 for devices with no memory pools
 *   FAKE_CUDA_FAULT    FUNCTION:CODE:N makes the Nth call of that function fail; N may be 1-3
 *   FAKE_CUDA_FAULT_WHILE a file: in place of the Nth, every call fails while it exists
 *   FAKE_CUDA_UNPLUGGED a file: there are no devices if it exists at start-up
 *   FAKE_CUDA_SLOW_MS  how long each launch takes
 *   FAKE_CUDA_ROOM_MIB the device memory that other processes have left (default: plenty)
 *   FAKE_CUDA_GATE     a file: launches of a sum or a self-test wait while it exists
 *   FAKE_CUDA_DAMAGE   1 damages a word in device memory, and 2 one on its way to the host
 *   FAKE_SYSTEM_ROOT   a folder that stands for /, with its own /dev, /proc, /sys and /usr */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* Each byte of memory whose contents a real GPU leaves unspecified. */
enum { FAKE_JUNK = 0xa5 };

int fake_setting(const char *name, int fallback);

/* The result planted for this call of `function`, usually success. */
cudaError_t fake_fault(const char *function);

static inline void fake_require(bool condition, const char *rule)
{
    if (!condition) {
        fprintf(stderr, "fake CUDA: broken rule: %s\n", rule);
        abort();
    }
}

/* Logs that `what` has begun, and returns once FAKE_CUDA_GATE is open. */
void fake_pass_gate(const char *what);

/* The host's address for memory that a kernel uses. */
void *fake_reach(void *d_address, size_t bytes);
