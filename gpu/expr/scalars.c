#include "gpu/expr/scalars.h"

#include <math.h>

#include "gpu/cpu/evaluate.h"

bool gpu_scalar_integer(struct gpu_scalar scalar, int64_t *integer)
{
    double real = scalar.number.real;
    if (!scalar.is_integer && !(real >= -0x1p63 && real < 0x1p63 && real == floor(real)))
        return false;
    *integer = scalar.is_integer ? scalar.number.integer : (int64_t)real;
    return true;
}

void gpu_node_fold(struct gpu_expression *expression, struct gpu_node *node)
{
    if (node->is_known || GPU_IS_REDUCTION(node->operation))
        return;
    bool compares = GPU_OPERATION_FACTS[node->operation].closure == GPU_COMPARES;
    bool in_integers = node->scalar.is_integer;
    for (size_t position = 0; position < node->argument_count; position++) {
        const struct gpu_node *argument = gpu_node_argument(expression, node, position);
        if (!argument->is_known)
            return;
        in_integers &= argument->scalar.is_integer;
    }
    node->is_known = true;
    if (node->is_vector)
        return;

    union gpu_number numbers[3] = {0};
    for (size_t position = 0; position < node->argument_count; position++) {
        struct gpu_scalar argument = gpu_node_argument(expression, node, position)->scalar;
        numbers[position] =
            in_integers ? argument.number : (union gpu_number){gpu_scalar_real(argument)};
    }
    node->scalar.number = gpu_cpu_apply(node->operation, in_integers, numbers);
    if (compares && node->scalar.is_integer && !in_integers)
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
