/* Works out an expression's scalars, on the host, in float64 or int64. */
#pragma once

#include "gpu/expr/expression.h"

static inline double gpu_scalar_real(struct gpu_scalar scalar)
{
    return scalar.is_integer ? (double)scalar.number.integer : scalar.number.real;
}

/* False if it is not a whole number that int64 holds. */
bool gpu_scalar_integer(struct gpu_scalar scalar, int64_t *integer);

/* Makes the node known if its arguments are, unless it is a reduction. */
void gpu_node_fold(struct gpu_expression *expression, struct gpu_node *node);

void gpu_node_finish_reduction(struct gpu_node *node, const struct gpu_partial *total);
