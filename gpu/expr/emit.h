/* Turns the vector part of an expression into steps. */
#pragma once

#include "gpu/expr/expression.h"

/* Appends to the expression's pass the steps for `node`, whose scalars are known: a reduction, or
 * else the result. `held` is the vector that the steps before left in the accumulator, or NULL.
 * A pass with no room for them stays as it was, and `*fits` is false. */
MUST_CHECK enum gpu_status gpu_emit(struct gpu_expression *expression, struct gpu_node *node,
                                    const struct gpu_node *held, bool *fits,
                                    struct gpu_error *error);

/* Sets the node's `slots_needed` from its arguments'. */
void gpu_emit_count_slots(struct gpu_expression *expression, struct gpu_node *node);
