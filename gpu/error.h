/* How gpu/ reports failure: a status, and a message in a struct that the caller owns. */
#pragma once

#include <stdbool.h>

#include "base/common.h"

enum gpu_status {
    GPU_OK,
    GPU_NO_SUCH_DEVICE,
    GPU_UNAVAILABLE, /* no GPU, or one that cannot run jobs */
    GPU_MEMORY_FULL, /* the host memory budget is spent, or the system refused */
    GPU_QUEUE_FULL,  /* the device's queue is at its bound */
    GPU_BAD_EXPRESSION,
    GPU_LENGTH_MISMATCH,
    GPU_REPLY_TOO_LARGE,
    GPU_VECTOR_MEMORY_FULL, /* the device's budget for vectors is spent, or the device is full */
    GPU_TIMED_OUT,          /* or cancelled, and then nobody reads it */
    GPU_FAILED,             /* a CUDA call failed; later jobs may succeed */
    GPU_CONTEXT_LOST,       /* a CUDA call failed, and only a new process recovers */
};

/* Of a fault in an expression. Otherwise it is zeroed. */
struct gpu_position {
    const char *field; /* such as "let.keep"; it belongs to the script */
    int column;
};

struct gpu_error {
    char message[400];
    struct gpu_position position;
    bool may_fit_later; /* others hold the vector memory that it lacks */
};

/* Fills `error` and returns `status`. */
PRINTF_LIKE(3)
enum gpu_status gpu_fail(struct gpu_error *error, enum gpu_status status, const char *format, ...);

/* The same, for a fault in an expression. */
PRINTF_LIKE(4)
enum gpu_status gpu_fail_at(struct gpu_error *error, enum gpu_status status,
                            struct gpu_position position, const char *format, ...);
enum gpu_status gpu_fail_allocation(struct gpu_error *error);
