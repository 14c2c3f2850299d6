/* Streams and memory. */
#include "gpu/backend.h"

#include <stdlib.h>

#include "gpu/cuda/check.h"
#include "gpu/cuda/stream.h"

/* No job depends on a result that is cast away here, and after a lost context each is a failure. */
static void close_stream(struct gpu_stream *stream)
{
    if (stream->h_reports)
        (void)cudaFreeHost(stream->h_reports);
    if (stream->stream)
        (void)cudaStreamDestroy(stream->stream);
    free(stream);
}

static cudaError_t create_stream(int device, bool urgent, struct gpu_stream *stream)
{
    int lowest = 0;
    int highest = 0;
    stream->device = device;
    cudaError_t result = cudaSetDevice(device);
    if (!result)
        result = cudaDeviceGetAttribute(&stream->takes_host_pointers,
                                        cudaDevAttrCanUseHostPointerForRegisteredMem, device);
    if (!result)
        result =
            cudaDeviceGetAttribute(&stream->has_pools, cudaDevAttrMemoryPoolsSupported, device);
    if (!result)
        result = cudaDeviceGetAttribute(&stream->multiprocessor_count,
                                        cudaDevAttrMultiProcessorCount, device);
    if (!result)
        result = cudaDeviceGetStreamPriorityRange(&lowest, &highest);
    if (!result)
        result = cudaStreamCreateWithPriority(&stream->stream, cudaStreamNonBlocking,
                                              urgent ? highest : lowest);
    return result;
}

static enum gpu_status open_stream(const struct gpu_stream_options *options,
                                   struct gpu_stream **opened, struct gpu_error *error)
{
    int device = options->device;
    struct gpu_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return gpu_fail_allocation(error);
    cudaError_t result = create_stream(device, options->is_urgent, stream);
    enum gpu_status status =
        result == cudaErrorMemoryAllocation
            ? gpu_fail(error, GPU_VECTOR_MEMORY_FULL,
                       "Device %d is too full for a CUDA context (cudaErrorMemoryAllocation). GET "
                       "/devices/%d/telemetry shows which processes hold its memory.",
                       device, device)
            : gpu_cuda_check(result, "open the device", error);
    if (status)
        close_stream(stream);
    else
        *opened = stream;
    return status;
}

static enum gpu_status pin(void *h_segment, size_t bytes, struct gpu_error *error)
{
    cudaError_t result =
        cudaHostRegister(h_segment, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped);
    /* CUB would take the thread's last error for that of its own next launch. */
    if (result)
        (void)cudaGetLastError();
    return gpu_cuda_check(result, "pin host memory", error);
}

static enum gpu_status unpin(int device, void *h_segment, struct gpu_error *error)
{
    cudaError_t result = cudaSetDevice(device);
    return gpu_cuda_check(result ? result : cudaHostUnregister(h_segment), "unpin host memory",
                          error);
}

/* Left alone, the pool would give memory back at every wait, and remapping takes milliseconds. */
static cudaError_t find_pool(struct gpu_stream *stream)
{
    if (stream->pool)
        return cudaSuccess;
    cudaError_t result = cudaDeviceGetDefaultMemPool(&stream->pool, stream->device);
    return result ? result
                  : cudaMemPoolSetAttribute(stream->pool, cudaMemPoolAttrReleaseThreshold,
                                            &(uint64_t){UINT64_MAX});
}

static void trim(struct gpu_stream *stream, size_t keep_bytes)
{
    if (stream->has_pools && !find_pool(stream) && !cudaStreamSynchronize(stream->stream))
        (void)cudaMemPoolTrimTo(stream->pool, keep_bytes);
}

static enum gpu_status allocate(struct gpu_stream *stream, size_t bytes, void **d_data,
                                struct gpu_error *error)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    cudaError_t result = stream->has_pools ? find_pool(stream) : cudaMalloc(d_data, bytes);
    if (!result && stream->has_pools)
        result = cudaMallocAsync(d_data, bytes, stream->stream);
    if (result != cudaErrorMemoryAllocation)
        return gpu_cuda_check(result, "allocate device memory", error);
    /* A failed attempt may leave the pool holding all that it could get. */
    trim(stream, 0);
    if (cudaMemGetInfo(&free_bytes, &total_bytes))
        return gpu_cuda_check(result, "allocate device memory", error);
    return gpu_fail(error, GPU_VECTOR_MEMORY_FULL,
                    "The vector needs %zu bytes, and device %d has %zu of its %zu free. GET "
                    "/devices/%d/telemetry shows which processes hold the rest.",
                    bytes, stream->device, free_bytes, total_bytes, stream->device);
}

static enum gpu_status clear(struct gpu_stream *stream, void *d_data, size_t bytes,
                             struct gpu_error *error)
{
    return gpu_cuda_check(cudaMemsetAsync(d_data, 0, bytes, stream->stream), "clear device memory",
                          error);
}

static void free_data(struct gpu_stream *stream, void *d_data)
{
    (void)(stream->has_pools ? cudaFreeAsync(d_data, stream->stream) : cudaFree(d_data));
}

const struct gpu_backend *gpu_cuda_backend(void)
{
    static const struct gpu_backend BACKEND = {
        .name = "cuda",
        .launch_work = (size_t)1 << 32,
        .open = open_stream,
        .close = close_stream,
        .pin = pin,
        .unpin = unpin,
        .trim = trim,
        .allocate = allocate,
        .clear = clear,
        .free = free_data,
        .sweep = gpu_cuda_sweep,
        .take_turn = gpu_cuda_take_turn,
        .begin_chain = gpu_cuda_begin_chain,
        .end_chain = gpu_cuda_end_chain,
        .measure = gpu_cuda_measure,
    };
    return &BACKEND;
}
