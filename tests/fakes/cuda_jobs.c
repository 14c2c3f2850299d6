/* Streams, pinning and the kernel. It aborts on any use that a real GPU might punish. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "gpu/cuda/kernels.h"
#include "tests/fakes/cuda_faults.h"

/* A device's address is never the host's here, as under WSL2. */
#define DEVICE_OFFSET ((ptrdiff_t)1 << 56)

static struct range {
    char *begin;
    size_t bytes;
} pinned[8192];
static size_t pinned_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_device;

static void require(bool condition, const char *rule)
{
    if (!condition) {
        fprintf(stderr, "fake CUDA: broken rule: %s\n", rule);
        abort();
    }
}

/* Under the lock. */
static struct range *find_range(const char *address, size_t bytes)
{
    for (struct range *range = pinned; range < pinned + pinned_count; range++) {
        if (address >= range->begin && address + bytes <= range->begin + range->bytes)
            return range;
    }
    return NULL;
}

cudaError_t cudaSetDevice(int device)
{
    if (!has_device)
        fprintf(stderr, "fake CUDA: context on device %d\n", device);
    has_device = true;
    return fake_fault("cudaSetDevice");
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned int flags)
{
    require(has_device && (flags & cudaHostRegisterMapped), "pinning needs a device and a mapping");
    cudaError_t result = fake_fault("cudaHostRegister");
    pthread_mutex_lock(&lock);
    require(!find_range(ptr, 1) && pinned_count < COUNT_OF(pinned), "memory is pinned once");
    if (!result)
        pinned[pinned_count++] = (struct range){ptr, size};
    pthread_mutex_unlock(&lock);
    return result;
}

cudaError_t cudaHostUnregister(void *ptr)
{
    pthread_mutex_lock(&lock);
    struct range *range = find_range(ptr, 1);
    require(has_device && range && range->begin == ptr, "only pinned memory is unpinned");
    *range = pinned[--pinned_count];
    pthread_mutex_unlock(&lock);
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned int flags)
{
    (void)flags;
    *pDevice = (char *)pHost + DEVICE_OFFSET;
    return fake_fault("cudaHostGetDevicePointer");
}

static void *host_address(void *d_address, size_t bytes)
{
    char *address = (char *)d_address - DEVICE_OFFSET;
    pthread_mutex_lock(&lock);
    require(find_range(address, bytes), "a piece lies in one pinned range");
    pthread_mutex_unlock(&lock);
    require((uintptr_t)address % GPU_ALIGNMENT_BYTES == 0, "a piece is aligned");
    return address;
}

cudaError_t gpu_cuda_launch_add(cudaStream_t stream, const struct gpu_piece *d_pieces, size_t count)
{
    require(stream && count > 0 && count <= GPU_MAX_PIECES, "a launch has a stream and pieces");
    cudaError_t result = fake_fault("cudaLaunchKernel");
    int slow_ms = fake_setting("FAKE_CUDA_SLOW_MS", 0);
    if (slow_ms) {
        fputs("fake CUDA: launch\n", stderr);
        usleep((useconds_t)slow_ms * 1000);
    }
    for (size_t index = 0; index < count && !result; index++) {
        struct gpu_piece piece = d_pieces[index];
        piece.a = host_address(piece.a, piece.bytes);
        piece.b = host_address(piece.b, piece.bytes);
        require(!GPU_CPU_BACKEND.add(NULL, &piece, 1, NULL), "the CPU can add");
    }
    return result;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    *leastPriority = 0;
    *greatestPriority = -5;
    return cudaSuccess;
}

/* Streams are allocations, so that a leak checker sees one that is not destroyed. */
cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned int flags, int priority)
{
    (void)flags;
    (void)priority;
    cudaError_t result = fake_fault("cudaStreamCreateWithPriority");
    *pStream = result ? NULL : malloc(1);
    return result;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    free(stream);
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    (void)stream;
    return fake_fault("cudaStreamSynchronize");
}
