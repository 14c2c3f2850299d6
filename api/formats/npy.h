/* The .npy format. */
#pragma once

#include "api/formats/npy_header.h"
#include "api/formats/operands.h"

/* Reads the header of the array `name`. A failure ends with `advice` on how to send it. */
MUST_CHECK enum api_status api_npy_open(const char *file, size_t bytes, const char *name,
                                        const char *advice, struct api_npy_header *header,
                                        enum gpu_dtype *dtype, struct api_problem *problem);

enum api_status api_npy_fail_short(const char *name, size_t present, size_t length,
                                   const char *advice, struct api_problem *problem);

/* Finds two files, back to back in `body`, from their headers alone. The operands' shape is in
 * Fortran order only if the sum can be left so. */
MUST_CHECK enum api_status api_npy_locate(const char *body, size_t bytes,
                                          struct api_operands *operands,
                                          struct api_problem *problem);
