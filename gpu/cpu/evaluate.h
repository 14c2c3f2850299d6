/* Passes on the host, for C. Any thread. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "gpu/backend.h"

void gpu_cpu_evaluate(const struct gpu_piece *piece);

/* Merges into a piece's totals `rows` rows, each with a partial for every reduction. */
void gpu_cpu_merge(const struct gpu_piece *piece, const struct gpu_partial *partials, size_t rows);

#ifdef __cplusplus
}
#endif
