/* Element types. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* X(constant, name, C type) */
#define GPU_DTYPES(X)                                                                              \
    X(GPU_FLOAT32, "float32", float)                                                               \
    X(GPU_FLOAT64, "float64", double)                                                              \
    X(GPU_INT32, "int32", int32_t)                                                                 \
    X(GPU_INT64, "int64", int64_t)

#define GPU_DTYPE_CONSTANT(constant, name, type) constant,
enum gpu_dtype { GPU_DTYPES(GPU_DTYPE_CONSTANT) };

#define GPU_DTYPE_COUNT (GPU_INT64 + 1)

const char *gpu_dtype_name(enum gpu_dtype dtype);
size_t gpu_dtype_bytes(enum gpu_dtype dtype);

/* Takes any letter case. */
bool gpu_dtype_parse(const char *name, enum gpu_dtype *dtype);

static inline bool gpu_dtype_is_integer(enum gpu_dtype dtype)
{
    return dtype == GPU_INT32 || dtype == GPU_INT64;
}
