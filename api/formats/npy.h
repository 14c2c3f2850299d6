/* The .npy format: two files, back to back. */
#pragma once

#include "api/formats/operands.h"

/* Finds the vectors in `body`, from their headers alone. */
MUST_CHECK enum api_status api_npy_locate(const char *body, size_t bytes,
                                          struct api_operands *operands,
                                          struct api_problem *problem);
