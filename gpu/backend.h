/* What a worker needs from the hardware under it. */
#pragma once

#include "gpu/error.h"
#include "gpu/steps/pass.h"

/* Pieces that are not cut short by a segment on the host begin at multiples of this. */
enum { GPU_CUT_LENGTH = 16384 };

/* A stretch of one sweep. */
struct gpu_piece {
    const struct gpu_pass *pass;
    size_t first; /* the index of its first element */
    size_t length;
    /* Of that element in each place, or of the start of a whole place. There is room to the next
     * aligned address after the stretch. A stretch on the host lies in one pinned segment. */
    void *const *addresses;
    uint64_t host_places;          /* a bit for each */
    struct gpu_findings *findings; /* to merge into, if the pass reduces or checks */
};

struct gpu_stream;

struct gpu_stream_options {
    int device;
    bool is_urgent; /* it runs first */
    size_t cores;   /* that it may use on the host */
};

struct gpu_backend {
    const char *name;
    size_t launch_work; /* elements times steps that take a few milliseconds, for each core */

    /* Binds the calling thread to the device. That thread alone then uses the stream. */
    enum gpu_status (*open)(const struct gpu_stream_options *options, struct gpu_stream **stream,
                            struct gpu_error *error);
    void (*close)(struct gpu_stream *stream);

    /* These two are NULL for a back end that works on ordinary memory. */
    enum gpu_status (*pin)(void *h_segment, size_t bytes, struct gpu_error *error);
    /* Any thread. `device` is one that already has a context. */
    enum gpu_status (*unpin)(int device, void *h_segment, struct gpu_error *error);

    /* Device memory, in aligned sizes. It may be freed on any of the device's streams. */
    enum gpu_status (*allocate)(struct gpu_stream *stream, size_t bytes, void **d_data,
                                struct gpu_error *error);
    /* Zeroes memory for the stream's later passes. */
    enum gpu_status (*clear)(struct gpu_stream *stream, void *d_data, size_t bytes,
                             struct gpu_error *error);
    void (*free)(struct gpu_stream *stream, void *d_data);
    /* Gives what was freed back to the system, but may hold `keep_bytes` in all. */
    void (*trim)(struct gpu_stream *stream, size_t keep_bytes);

    /* A function for each kind of pass. Each returns when its work is done. */

    /* Runs the pieces together. A piece's findings depend on nothing but that piece. */
    enum gpu_status (*sweep)(struct gpu_stream *stream, const struct gpu_piece *pieces,
                             size_t count, struct gpu_error *error);
    enum gpu_status (*take_turn)(struct gpu_stream *stream, const struct gpu_routine *routine,
                                 size_t turn, struct gpu_error *error);

    /* Between these two, a pass that has no findings may return before it is done. They are NULL
     * for a back end that gains nothing by that. */
    void (*begin_chain)(struct gpu_stream *stream);
    enum gpu_status (*end_chain)(struct gpu_stream *stream, struct gpu_error *error);

    enum gpu_status (*measure)(struct gpu_stream *stream, const struct gpu_routine *routine,
                               struct gpu_needs *needs, struct gpu_error *error);
};

extern const struct gpu_backend GPU_CPU_BACKEND;

/* NULL in a build without the CUDA toolkit. */
const struct gpu_backend *gpu_cuda_backend(void);
