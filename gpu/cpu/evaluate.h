/* The operations on the host, for C. Any thread. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "gpu/backend.h"

void gpu_cpu_evaluate(const struct gpu_piece *piece);

/* One elementwise operation, on int64 or float64 scalars. */
union gpu_number gpu_cpu_apply(enum gpu_operation operation, bool in_integers,
                               const union gpu_number arguments[3]);

/* Merges into a piece's totals `rows` rows, each with a partial for every reduction. */
void gpu_cpu_merge(const struct gpu_piece *piece, const struct gpu_partial *partials, size_t rows);

#ifdef __cplusplus
}
#endif
