#include "gpu/expr/scalars.h"

#include <math.h>

#include "gpu/expr/apply.h"

bool gpu_scalar_integer(struct gpu_scalar scalar, int64_t *integer)
{
    double real = scalar.number.real;
    if (!scalar.is_integer && !(real >= -0x1p63 && real < 0x1p63 && real == floor(real)))
        return false;
    *integer = scalar.is_integer ? scalar.number.integer : (int64_t)real;
    return true;
}

struct gpu_scalar gpu_node_operand(struct gpu_expression *expression, const struct gpu_node *node,
                                   size_t position)
{
    struct gpu_scalar scalar = gpu_node_argument(expression, node, position)->scalar;
    if (node->operation == GPU_WHERE && position == 0)
        return (struct gpu_scalar){{.integer = gpu_scalar_real(scalar) != 0}, true};
    return scalar;
}

union gpu_number gpu_node_apply(struct gpu_expression *expression, const struct gpu_node *node,
                                bool in_integers)
{
    union gpu_number numbers[3] = {0};
    for (size_t position = 0; position < node->argument_count; position++) {
        struct gpu_scalar argument = gpu_node_operand(expression, node, position);
        numbers[position] =
            in_integers ? argument.number : (union gpu_number){gpu_scalar_real(argument)};
    }
    return gpu_operation_apply(node->operation, in_integers, numbers);
}

void gpu_node_fold(struct gpu_expression *expression, struct gpu_node *node)
{
    if (node->is_known || GPU_IS_REDUCTION(node->operation))
        return;
    bool in_integers = node->scalar.is_integer;
    for (size_t position = 0; position < node->argument_count; position++) {
        if (!gpu_node_argument(expression, node, position)->is_known)
            return;
        in_integers &= gpu_node_operand(expression, node, position).is_integer;
    }
    node->is_known = true;
    if (node->is_vector)
        return;
    node->scalar.number = gpu_node_apply(expression, node, in_integers);
    /* As when floats are compared in an integer job. */
    if (node->scalar.is_integer && !in_integers)
        node->scalar.number.integer = node->scalar.number.real != 0;
}

void gpu_node_finish_reduction(struct gpu_node *node, const struct gpu_partial *total)
{
    node->is_known = true;
    node->scalar.number = total->value;
    if (node->operation == GPU_MEAN)
        node->scalar.number.real = total->count ? total->value.real / total->count : NAN;
    else if (node->operation == GPU_STD)
        node->scalar.number.real = total->count ? sqrt(total->squares / total->count) : NAN;
    else if (node->operation == GPU_NORM)
        node->scalar.number.real = sqrt(total->value.real);
}
