/* Streams and pinning. It aborts on any use that a real GPU might punish. As on a real one, a
 * pinned range does not follow its file to new pages. */
#include "base/file.h"
#include "gpu/memory/pool.h"
#include "tests/fakes/cuda_faults.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A device's address is never the host's here, as under WSL2. */
#define DEVICE_OFFSET ((ptrdiff_t)1 << 56)

static struct range {
    char *begin;
    size_t bytes;
    bool is_of_file;
    char *old_pages; /* what the device has, once the file has other pages; or NULL */
} pinned[8192];
static size_t pinned_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool has_device;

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

static cudaError_t add_range(char *begin, size_t bytes, bool is_of_file)
{
    cudaError_t result = fake_fault("cudaHostRegister");
    pthread_mutex_lock(&lock);
    fake_require(has_device && pinned_count < COUNT_OF(pinned), "pinning needs a device");
    for (const struct range *range = pinned; range < pinned + pinned_count; range++)
        fake_require(begin + bytes <= range->begin || range->begin + range->bytes <= begin,
                     "memory is pinned once");
    if (!result)
        pinned[pinned_count++] = (struct range){begin, bytes, is_of_file, NULL};
    pthread_mutex_unlock(&lock);
    return result;
}

/* Whether each page is a file's, and is mapped here. A file that is cut takes its pages out of
 * every mapping, pinned or not. Nothing is really pinned, so Linux may be moving a page. */
static bool has_file_pages(const char *begin, size_t bytes)
{
    enum { PRESENT_BIT = 63, MOVING_BIT = 62, FILE_BIT = 61 };
    size_t page_bytes = (size_t)getpagesize();
    uint64_t entries[GPU_SEGMENT_BYTES / (4 * KIB)];
    size_t count = size_min(bytes / page_bytes, COUNT_OF(entries));
    int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    bool has_all = fd >= 0 && !base_file_read(fd, (uintptr_t)begin / page_bytes * sizeof *entries,
                                              entries, count * sizeof *entries);
    for (size_t page = 0; has_all && page < count; page++)
        has_all = (entries[page] >> PRESENT_BIT | entries[page] >> MOVING_BIT) &
                  entries[page] >> FILE_BIT & 1;
    if (fd >= 0)
        close(fd);
    return has_all;
}

/* It fails as pinning does, for a page that is past a file's end or finds its tmpfs full. */
static bool populate(void *begin, size_t bytes)
{
    return madvise(begin, bytes, MADV_POPULATE_WRITE) == 0 || errno != EFAULT;
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned int flags)
{
    size_t page_bytes = (size_t)getpagesize();
    fake_require(flags & cudaHostRegisterMapped, "pinning needs a mapping");
    fake_require(size > 0 && ((uintptr_t)ptr | size) % page_bytes == 0, "whole pages are pinned");
    if (!populate(ptr, page_bytes))
        return cudaErrorInvalidValue;
    bool is_of_file = has_file_pages(ptr, page_bytes);
    if (is_of_file) {
        char thread[16];
        pthread_getname_np(pthread_self(), thread, sizeof thread);
        fake_require(strcmp(thread, "worker-large") == 0, "only the large lane pins a file");
        if (!populate(ptr, size))
            return cudaErrorInvalidValue;
    }
    return add_range(ptr, size, is_of_file);
}

cudaError_t cudaGetLastError(void)
{
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *ptr)
{
    pthread_mutex_lock(&lock);
    struct range *range = find_range(ptr, 1);
    fake_require(has_device && range && range->begin == ptr, "only pinned memory is unpinned");
    free(range->old_pages);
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

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned int flags)
{
    (void)flags;
    cudaError_t result = fake_fault("cudaHostAlloc");
    if (result)
        return result;
    *pHost = malloc(size);
    return add_range(*pHost, size, false);
}

cudaError_t cudaFreeHost(void *ptr)
{
    cudaError_t result = cudaHostUnregister(ptr);
    free(ptr);
    return result;
}

void *fake_reach(void *d_address, size_t bytes)
{
    if ((uintptr_t)d_address < DEVICE_OFFSET)
        return d_address;
    char *address = (char *)d_address - DEVICE_OFFSET;
    pthread_mutex_lock(&lock);
    struct range *range = find_range(address, bytes);
    fake_require(range, "a piece on the host lies in one pinned range");
    /* What the old pages held is gone, so a pattern that no test expects stands in for it. */
    if (range->is_of_file && !range->old_pages && !has_file_pages(range->begin, range->bytes)) {
        range->old_pages = malloc(range->bytes);
        fake_require(range->old_pages, "the host has memory");
        memset(range->old_pages, FAKE_JUNK, range->bytes);
    }
    if (range->old_pages)
        address = range->old_pages + (address - range->begin);
    pthread_mutex_unlock(&lock);
    return address;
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
