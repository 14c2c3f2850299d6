#include "gpu/backend.h"

/* The compiler vectorises each loop. */
#define ADD_CASE(constant, name, type)                                                             \
    case constant:                                                                                 \
        for (size_t index = 0; index < bytes / sizeof(type); index++)                              \
            ((type *)a)[index] += ((const type *)b)[index];                                        \
        break;

static void add_piece(void *restrict a, const void *restrict b, size_t bytes, enum gpu_dtype dtype)
{
    switch (dtype) {
        GPU_DTYPES(ADD_CASE)
    }
}

static enum gpu_status add(struct gpu_stream *stream, const struct gpu_piece *pieces, size_t count,
                           struct gpu_error *error)
{
    (void)stream;
    (void)error;
    for (const struct gpu_piece *piece = pieces; piece < pieces + count; piece++)
        add_piece(piece->a, piece->b, piece->bytes, piece->dtype);
    return GPU_OK;
}

const struct gpu_backend GPU_CPU_BACKEND = {.name = "cpu", .add = add};
