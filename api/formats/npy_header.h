/* The header of a .npy file, versions 1 to 3. */
#pragma once

#include "api/formats/shape.h"
#include "base/common.h"
#include "gpu/dtype.h"

/* Room for any header that is written, or any shape as text. */
enum { API_NPY_HEADER_BYTES = 128 + 22 * API_MAX_DIMENSIONS };

struct api_npy_header {
    char descr[24]; /* as in "<f4"; "structured" for a list of fields */
    struct api_shape shape;
    size_t length; /* in elements */
    size_t data_offset;
};

bool api_npy_has_magic(const char *file, size_t bytes);

/* Returns NULL, or what is wrong, as the end of a sentence that starts with the file's name. */
MUST_CHECK const char *api_npy_header_read(const char *file, size_t bytes,
                                           struct api_npy_header *header);

/* False if gpuserve has no such dtype. */
bool api_npy_header_dtype(const struct api_npy_header *header, enum gpu_dtype *dtype);

/* `dtype` has a .npy code. Returns the header's size. */
size_t api_npy_header_write(enum gpu_dtype dtype, const struct api_shape *shape, char *out);

/* As Python writes a tuple. Returns the end of the text. */
char *api_npy_shape_write(const struct api_shape *shape, char *out);
