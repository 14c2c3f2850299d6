/* Kernels read and write pinned host memory in place, which for one add beats copying. */
#include "gpu/backend.h"

#include <stdlib.h>

#include "gpu/cuda/check.h"
#include "gpu/cuda/kernels.h"

struct gpu_stream {
    cudaStream_t stream;
    int takes_host_pointers;
};

static void close_stream(struct gpu_stream *stream)
{
    /* No job depends on this result, and after a lost context it is always a failure. */
    if (stream->stream)
        (void)cudaStreamDestroy(stream->stream);
    free(stream);
}

static cudaError_t create_stream(int device, bool urgent, struct gpu_stream *stream)
{
    int lowest = 0;
    int highest = 0;
    cudaError_t result = cudaSetDevice(device);
    if (!result)
        result = cudaDeviceGetAttribute(&stream->takes_host_pointers,
                                        cudaDevAttrCanUseHostPointerForRegisteredMem, device);
    if (!result)
        result = cudaDeviceGetStreamPriorityRange(&lowest, &highest);
    if (!result)
        result = cudaStreamCreateWithPriority(&stream->stream, cudaStreamNonBlocking,
                                              urgent ? highest : lowest);
    return result;
}

static enum gpu_status open_stream(int device, bool urgent, struct gpu_stream **opened,
                                   struct gpu_error *error)
{
    struct gpu_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return gpu_fail(error, GPU_MEMORY_FULL, "The host is out of memory.");
    enum gpu_status status =
        gpu_cuda_check(create_stream(device, urgent, stream), "open the device", error);
    if (status)
        close_stream(stream);
    else
        *opened = stream;
    return status;
}

static enum gpu_status pin(void *h_segment, size_t bytes, struct gpu_error *error)
{
    return gpu_cuda_check(
        cudaHostRegister(h_segment, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped),
        "pin host memory", error);
}

static enum gpu_status unpin(int device, void *h_segment, struct gpu_error *error)
{
    cudaError_t result = cudaSetDevice(device);
    return gpu_cuda_check(result ? result : cudaHostUnregister(h_segment), "unpin host memory",
                          error);
}

static cudaError_t map_pieces(const struct gpu_piece *h_pieces, size_t count,
                              struct gpu_piece *d_pieces)
{
    cudaError_t result = cudaSuccess;
    for (size_t index = 0; index < count && !result; index++) {
        d_pieces[index] = h_pieces[index];
        result = cudaHostGetDevicePointer(&d_pieces[index].a, h_pieces[index].a, 0);
        if (!result)
            result = cudaHostGetDevicePointer(&d_pieces[index].b, h_pieces[index].b, 0);
    }
    return result;
}

static enum gpu_status add(struct gpu_stream *stream, const struct gpu_piece *h_pieces,
                           size_t count, struct gpu_error *error)
{
    struct gpu_piece mapped[GPU_MAX_PIECES];
    const struct gpu_piece *d_pieces = stream->takes_host_pointers ? h_pieces : mapped;
    enum gpu_status status = GPU_OK;
    if (!stream->takes_host_pointers)
        status = gpu_cuda_check(map_pieces(h_pieces, count, mapped), "map host memory", error);
    if (!status)
        status = gpu_cuda_check(gpu_cuda_launch_add(stream->stream, d_pieces, count),
                                "launch the kernel", error);
    /* This spins. Sleeping on an event made large jobs a quarter slower. */
    if (!status)
        status = gpu_cuda_check(cudaStreamSynchronize(stream->stream), "finish the kernel", error);
    return status;
}

const struct gpu_backend *gpu_cuda_backend(void)
{
    static const struct gpu_backend BACKEND = {
        .name = "cuda",
        .open = open_stream,
        .close = close_stream,
        .pin = pin,
        .unpin = unpin,
        .add = add,
    };
    return &BACKEND;
}
