#include "gpu/selftest.h"

#include <stdlib.h>

#include "gpu/cuda/check.h"
#include "gpu/cuda/selftest_kernels.h"

#define WORD_BYTES sizeof(uint32_t)
#define MAX_HOST_BYTES (64 * MIB)
#define MAX_VECTOR_BYTES (512 * MIB)       /* of each of two: many times any card's cache */
#define MEASUREMENT_NS (NS_PER_SECOND / 4) /* after which it is not repeated again */

enum { BANDWIDTH_REPEATS = 15, LATENCY_REPEATS = 201 };

struct bench {
    cudaStream_t stream;
    uint32_t *h_words;
    size_t host_bytes;
    uint32_t *d_source; /* one allocation holds the source, then the target */
    uint32_t *d_target;
    size_t vector_bytes;
};

static cudaError_t set_up(int device, struct bench *bench)
{
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    cudaError_t result = cudaSetDevice(device);
    if (!result)
        result = cudaStreamCreateWithPriority(&bench->stream, cudaStreamNonBlocking, 0);
    if (!result)
        result = cudaMemGetInfo(&free_bytes, &total_bytes);
    bench->vector_bytes = size_max(MIB, size_min(MAX_VECTOR_BYTES, free_bytes / 8 / MIB * MIB));
    bench->host_bytes = size_min(MAX_HOST_BYTES, bench->vector_bytes);
    if (!result)
        result = cudaMalloc((void **)&bench->d_source, 2 * bench->vector_bytes);
    if (!result) {
        bench->d_target = bench->d_source + bench->vector_bytes / WORD_BYTES;
        result = cudaHostAlloc((void **)&bench->h_words, bench->host_bytes, cudaHostAllocDefault);
    }
    return result;
}

/* Returns the first failure, but frees all that it can. */
static cudaError_t tear_down(const struct bench *bench)
{
    cudaError_t device = bench->d_source ? cudaFree(bench->d_source) : cudaSuccess;
    cudaError_t host = bench->h_words ? cudaFreeHost(bench->h_words) : cudaSuccess;
    cudaError_t stream = bench->stream ? cudaStreamDestroy(bench->stream) : cudaSuccess;
    return device ? device : host ? host : stream;
}

static cudaError_t upload(const struct bench *bench)
{
    return cudaMemcpyAsync(bench->d_source, bench->h_words, bench->host_bytes,
                           cudaMemcpyHostToDevice, bench->stream);
}

static cudaError_t download(const struct bench *bench)
{
    return cudaMemcpyAsync(bench->h_words, bench->d_target, bench->host_bytes,
                           cudaMemcpyDeviceToHost, bench->stream);
}

static cudaError_t invert_all(const struct bench *bench)
{
    return gpu_cuda_launch_invert(bench->stream, bench->d_target, bench->d_source,
                                  bench->vector_bytes / WORD_BYTES);
}

static cudaError_t invert_one_pack(const struct bench *bench)
{
    return gpu_cuda_launch_invert(bench->stream, bench->d_target, bench->d_source, 4);
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* The median time of `start` and the wait for it, for a run of `burst` starts. */
static cudaError_t measure(const struct bench *bench, cudaError_t (*start)(const struct bench *),
                           size_t repeats, int burst, double *seconds)
{
    double times[LATENCY_REPEATS];
    size_t count = 0;
    cudaError_t result = cudaSuccess;
    int64_t deadline_ns = clock_now_ns() + MEASUREMENT_NS;
    do {
        int64_t began_ns = clock_now_ns();
        for (int turn = 0; turn < burst && !result; turn++)
            result = start(bench);
        if (!result)
            result = cudaStreamSynchronize(bench->stream);
        times[count++] = (double)(clock_now_ns() - began_ns) / NS_PER_SECOND / burst;
    } while (!result && count < repeats && clock_now_ns() < deadline_ns);
    qsort(times, count, sizeof times[0], by_value);
    *seconds = times[(count - 1) / 2];
    return result;
}

static cudaError_t measure_rate(const struct bench *bench,
                                cudaError_t (*start)(const struct bench *), size_t bytes,
                                double *bytes_per_second)
{
    /* In bursts, so that the wait at the end is a small part of the time. */
    double seconds = 0;
    cudaError_t result = measure(bench, start, BANDWIDTH_REPEATS, 4, &seconds);
    *bytes_per_second = (double)bytes / seconds;
    return result;
}

/* The GPU makes, inverts and checks the words. The source's first two then hold the count. */
static cudaError_t test_memory(const struct bench *bench, struct gpu_selftest *report)
{
    size_t count = bench->vector_bytes / WORD_BYTES;
    unsigned long long wrong = 0;
    cudaError_t result = gpu_cuda_launch_fill(bench->stream, bench->d_source, count);
    if (!result)
        result = measure_rate(bench, invert_all, 2 * bench->vector_bytes,
                              &report->memory_bytes_per_second);
    if (!result)
        result = cudaMemsetAsync(bench->d_source, 0, bench->vector_bytes, bench->stream);
    if (!result)
        result =
            gpu_cuda_launch_verify(bench->stream, bench->d_target, count, (void *)bench->d_source);
    if (!result)
        result = cudaMemcpyAsync(&wrong, bench->d_source, sizeof wrong, cudaMemcpyDeviceToHost,
                                 bench->stream);
    if (!result)
        result = cudaStreamSynchronize(bench->stream);
    report->elements_checked += count;
    report->elements_wrong += wrong;
    return result;
}

/* The host makes and checks the words, so this rests on nothing that the GPU says of itself. They
 * are the complements of the last test's, so that what it left behind cannot pass. */
static cudaError_t test_link(const struct bench *bench, struct gpu_selftest *report)
{
    size_t count = bench->host_bytes / WORD_BYTES;
    for (size_t index = 0; index < count; index++)
        bench->h_words[index] = ~GPU_TEST_WORD(index);
    cudaError_t result =
        measure_rate(bench, upload, bench->host_bytes, &report->upload_bytes_per_second);
    if (!result)
        result = invert_all(bench);
    if (!result)
        result =
            measure_rate(bench, download, bench->host_bytes, &report->download_bytes_per_second);
    report->elements_checked += count;
    for (size_t index = 0; index < count && !result; index++)
        report->elements_wrong += bench->h_words[index] != GPU_TEST_WORD(index);
    return result;
}

enum gpu_status gpu_selftest_run(int device, struct gpu_selftest *report, struct gpu_error *error)
{
    int64_t began_ns = clock_now_ns();
    struct bench bench = {0};
    double latency_seconds = 0;
    *report = (struct gpu_selftest){0};
    cudaError_t result = set_up(device, &bench);
    if (!result)
        result = test_memory(&bench, report);
    if (!result)
        result = test_link(&bench, report);
    if (!result)
        result = measure(&bench, invert_one_pack, LATENCY_REPEATS, 1, &latency_seconds);
    cudaError_t freed = tear_down(&bench);
    report->device_memory_bytes = 2 * bench.vector_bytes;
    report->launch_latency_us = latency_seconds * 1e6;
    report->seconds = (double)(clock_now_ns() - began_ns) / NS_PER_SECOND;
    return gpu_cuda_check(result ? result : freed, "run the self-test", error);
}
