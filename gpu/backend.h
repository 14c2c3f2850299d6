/* What a worker needs from the hardware under it. */
#pragma once

#include "gpu/base/error.h"
#include "gpu/dtype.h"

enum {
    GPU_ALIGNMENT_BYTES = 16,
    GPU_MAX_PIECES = 120, /* per launch: they fit in a kernel's 4 KiB of parameters */
};

/* A stretch of `a += b`. Both pointers are aligned, and each stretch lies in one pinned segment. */
struct gpu_piece {
    void *a;
    void *b;
    size_t bytes;
    enum gpu_dtype dtype;
};

struct gpu_stream;

struct gpu_backend {
    const char *name;

    /* Binds the calling thread to the device. That thread alone then calls `pin`, `add` and
     * `close`. An urgent stream runs first. These four are NULL for
     * a back end that works on ordinary memory. */
    enum gpu_status (*open)(int device, bool urgent, struct gpu_stream **stream,
                            struct gpu_error *error);
    void (*close)(struct gpu_stream *stream);
    enum gpu_status (*pin)(void *h_segment, size_t bytes, struct gpu_error *error);
    /* Any thread. `device` is one that already has a context. */
    enum gpu_status (*unpin)(int device, void *h_segment, struct gpu_error *error);

    /* Runs all the pieces in one launch, and returns when the results are in host memory. */
    enum gpu_status (*add)(struct gpu_stream *stream, const struct gpu_piece *pieces, size_t count,
                           struct gpu_error *error);
};

extern const struct gpu_backend GPU_CPU_BACKEND;

/* NULL in a build without the CUDA toolkit. */
const struct gpu_backend *gpu_cuda_backend(void);
