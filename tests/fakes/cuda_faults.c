#include "tests/fakes/cuda_faults.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int fake_setting(const char *name, int fallback)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : fallback;
}

cudaError_t fake_fault(const char *function)
{
    static atomic_long calls;
    char *plan = getenv("FAKE_CUDA_FAULT");
    size_t length = strlen(function);
    if (!plan || strncmp(plan, function, length) != 0 || plan[length] != ':')
        return cudaSuccess;
    cudaError_t code = (cudaError_t)strtol(plan + length + 1, &plan, 10);
    long first = strtol(plan + 1, &plan, 10);
    long last = *plan == '-' ? strtol(plan + 1, NULL, 10) : first;
    const char *cause = getenv("FAKE_CUDA_FAULT_WHILE");
    if (cause)
        return access(cause, F_OK) == 0 ? code : cudaSuccess;
    long call = ++calls;
    return call >= first && call <= last ? code : cudaSuccess;
}

const char *cudaGetErrorName(cudaError_t error)
{
#define NAME(code)                                                                                 \
    case code:                                                                                     \
        return #code
    switch (error) {
        NAME(cudaErrorInvalidValue);
        NAME(cudaErrorMemoryAllocation);
        NAME(cudaErrorDevicesUnavailable);
        NAME(cudaErrorNoKernelImageForDevice);
        NAME(cudaErrorECCUncorrectable);
        NAME(cudaErrorNvlinkUncorrectable);
        NAME(cudaErrorUnsupportedPtxVersion);
        NAME(cudaErrorIllegalAddress);
        NAME(cudaErrorNotSupported);
        NAME(cudaErrorSystemDriverMismatch);
    default:
        return "cudaErrorUnknown";
    }
}

const char *cudaGetErrorString(cudaError_t error)
{
    (void)error;
    return "planted";
}

void fake_pass_gate(const char *what)
{
    const char *gate = getenv("FAKE_CUDA_GATE");
    fprintf(stderr, "fake CUDA: %s\n", what);
    while (gate && access(gate, F_OK) == 0)
        usleep(1000);
}
