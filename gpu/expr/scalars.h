/* Works out an expression's scalars, on the host, in float64 or int64. */
#pragma once

#include "gpu/expr/expression.h"

static inline double gpu_scalar_real(struct gpu_scalar scalar)
{
    return scalar.is_integer ? (double)scalar.number.integer : scalar.number.real;
}

/* False if it is not a whole number that int64 holds. */
bool gpu_scalar_integer(struct gpu_scalar scalar, int64_t *integer);

/* The value of a scalar argument. A condition is 0 or 1, which any dtype holds. */
struct gpu_scalar gpu_node_operand(struct gpu_expression *expression, const struct gpu_node *node,
                                   size_t position);

/* The node's operation on its arguments, which are known scalars. */
union gpu_number gpu_node_apply(struct gpu_expression *expression, const struct gpu_node *node,
                                bool in_integers);

/* Makes the node known if its arguments are, unless it is a reduction. */
void gpu_node_fold(struct gpu_expression *expression, struct gpu_node *node);

void gpu_node_finish_reduction(struct gpu_node *node, const struct gpu_partial *total);
