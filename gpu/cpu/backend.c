#include "gpu/backend.h"

#include <malloc.h>
#include <stdlib.h>

#include "gpu/cpu/evaluate.h"

static enum gpu_status allocate(struct gpu_stream *stream, size_t bytes, void **d_data,
                                struct gpu_error *error)
{
    (void)stream;
    *d_data = aligned_alloc(GPU_ALIGNMENT_BYTES, bytes);
    return *d_data ? GPU_OK
                   : gpu_fail(error, GPU_VECTOR_MEMORY_FULL,
                              "The system refused the %zu bytes that the vector needs. Delete "
                              "other vectors.",
                              bytes);
}

static void free_data(struct gpu_stream *stream, void *d_data)
{
    (void)stream;
    free(d_data);
}

static void trim(struct gpu_stream *stream, size_t keep_bytes)
{
    (void)stream;
    (void)keep_bytes;
    malloc_trim(0);
}

static enum gpu_status run(struct gpu_stream *stream, const struct gpu_piece *pieces, size_t count,
                           struct gpu_error *error)
{
    (void)stream;
    (void)error;
    for (size_t index = 0; index < count; index++)
        gpu_cpu_evaluate(&pieces[index]);
    return GPU_OK;
}

const struct gpu_backend GPU_CPU_BACKEND = {
    .name = "cpu",
    .launch_work = (size_t)1 << 22,
    .trim = trim,
    .allocate = allocate,
    .free = free_data,
    .run = run,
};
