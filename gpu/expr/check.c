/* Gives each node its kind and length, and refuses what can be seen to be wrong before any work. */
#include <math.h>

#include "gpu/expr/scalars.h"

struct checker {
    struct gpu_expression *expression;
    bool has_integers;
    size_t limit_bytes;
    struct gpu_error *error;
};

/* In a float job every scalar is a float64. */
static void check_number(const struct checker *checker, struct gpu_node *node,
                         struct gpu_scalar given)
{
    node->is_known = true;
    node->scalar =
        checker->has_integers ? given : (struct gpu_scalar){{gpu_scalar_real(given)}, false};
}

static void check_name(const struct checker *checker, struct gpu_node *node)
{
    const struct gpu_name *name = &checker->expression->names[node->arguments[0]];
    node->is_known = true;
    node->is_vector = name->is_vector;
    node->length = name->length;
    if (!name->is_vector)
        check_number(checker, node, name->scalar);
}

static enum gpu_status fail_fractional(const struct checker *checker, const struct gpu_node *node,
                                       const char *advice)
{
    return gpu_fail_at(checker->error, GPU_BAD_EXPRESSION, node->column,
                       "%s would make this job's %s vector fractional. %s float dtype.",
                       gpu_node_spelling(node), gpu_dtype_name(checker->expression->dtype), advice);
}

static enum gpu_status check_source(const struct checker *checker, struct gpu_node *node)
{
    struct gpu_expression *expression = checker->expression;
    if (checker->has_integers &&
        GPU_OPERATION_FACTS[node->operation].closure == GPU_MAKES_FRACTIONS)
        return fail_fractional(checker, node, "Use a");
    for (size_t position = 0; position < node->argument_count; position++) {
        const struct gpu_node *argument = gpu_node_argument(expression, node, position);
        if (argument->is_vector)
            return gpu_fail_at(checker->error, GPU_BAD_EXPRESSION, node->column,
                               "%s takes numbers, not vectors.", gpu_node_spelling(node));
    }
    const struct gpu_node *count =
        gpu_node_argument(expression, node, node->operation == GPU_LINSPACE ? 2 : 0);
    double length = gpu_scalar_real(count->scalar);
    if (!count->is_known || !(length >= 0) || length != floor(length))
        return gpu_fail_at(
            checker->error, GPU_BAD_EXPRESSION, node->column,
            "The length of %s must be a whole number from 0, with no reduction in it.",
            gpu_node_spelling(node));
    double bytes = length * (double)gpu_dtype_bytes(expression->dtype);
    if (bytes > (double)checker->limit_bytes)
        return gpu_fail_at(checker->error, GPU_VECTOR_MEMORY_FULL, node->column,
                           "%s would make %.15g bytes, and vector-memory allows %zu. Make it "
                           "shorter, or start gpuserve with a larger --vector-memory.",
                           gpu_node_spelling(node), bytes, checker->limit_bytes);
    if (node->operation == GPU_ARANGE && expression->dtype == GPU_INT32 && length > 0x1p31)
        return gpu_fail_at(checker->error, GPU_BAD_EXPRESSION, node->column,
                           "arange would count past what int32 holds. Use int64.");
    node->is_vector = true;
    node->length = (size_t)length;
    return GPU_OK;
}

static enum gpu_status find_length(const struct checker *checker, struct gpu_node *node)
{
    for (size_t position = 0; position < node->argument_count; position++) {
        const struct gpu_node *argument = gpu_node_argument(checker->expression, node, position);
        if (!argument->is_vector && GPU_IS_REDUCTION(node->operation))
            return gpu_fail_at(checker->error, GPU_BAD_EXPRESSION, node->column,
                               "%s takes a vector, not a number.", gpu_node_spelling(node));
        if (!argument->is_vector)
            continue;
        if (node->is_vector && node->length != argument->length)
            return gpu_fail_at(checker->error, GPU_LENGTH_MISMATCH, node->column,
                               "%s joins vectors of %zu and %zu elements. Give them one length.",
                               gpu_node_spelling(node), node->length, argument->length);
        node->is_vector = true;
        node->length = argument->length;
    }
    return GPU_OK;
}

static enum gpu_status check_reduction(const struct checker *checker, struct gpu_node *node)
{
    node->is_vector = false;
    node->is_whole = node->scalar.is_integer =
        checker->has_integers && GPU_OPERATION_FACTS[node->operation].closure == GPU_KEEPS_WHOLE;
    if (node->length == 0 && (node->operation == GPU_MIN || node->operation == GPU_MAX))
        return gpu_fail_at(checker->error, GPU_BAD_EXPRESSION, node->column,
                           "An empty vector has no %s.", gpu_node_spelling(node));
    return GPU_OK;
}

/* For a vector of exponents, the least is found first. */
static void guard_exponent(struct gpu_expression *expression, const struct gpu_node *power)
{
    struct gpu_node *exponent = gpu_node_argument(expression, power, 1);
    if (!exponent->is_vector)
        exponent->power_column = power->column;
    else if (exponent->length > 0)
        expression->nodes[expression->node_count++] = (struct gpu_node){
            GPU_MIN, {power->arguments[1]}, 1, power->column, .power_column = power->column};
}

static enum gpu_status check_integers(const struct checker *checker, struct gpu_node *node)
{
    enum gpu_closure closure = GPU_OPERATION_FACTS[node->operation].closure;
    bool all_integer = true;
    bool all_whole = true;
    for (size_t position = 0; position < node->argument_count; position++) {
        const struct gpu_node *argument = gpu_node_argument(checker->expression, node, position);
        if (node->operation == GPU_WHERE && position == 0)
            continue;
        all_integer &= argument->is_vector || argument->scalar.is_integer;
        all_whole &= argument->is_vector || argument->is_whole;
    }
    if (node->is_vector && closure == GPU_MAKES_FRACTIONS)
        return fail_fractional(checker, node,
                               node->operation == GPU_DIVIDE ? "Write //, or use a" : "Use a");
    if (node->is_vector && closure != GPU_COMPARES && !all_whole)
        return fail_fractional(checker, node, "Put round() around the number, or use a");

    if (node->operation == GPU_POWER && !node->is_vector) {
        const struct gpu_node *exponent = gpu_node_argument(checker->expression, node, 1);
        if (exponent->is_known && gpu_scalar_real(exponent->scalar) < 0)
            closure = GPU_MAKES_FRACTIONS;
    }
    node->scalar.is_integer =
        closure == GPU_COMPARES || (all_integer && closure != GPU_MAKES_FRACTIONS);
    node->is_whole = closure == GPU_KEEPS_WHOLE ? all_whole : closure != GPU_MAKES_FRACTIONS;
    if (node->operation == GPU_POWER && (node->is_vector || node->scalar.is_integer))
        guard_exponent(checker->expression, node);
    return GPU_OK;
}

static enum gpu_status check_operation(const struct checker *checker, struct gpu_node *node)
{
    if (GPU_IS_SOURCE(node->operation))
        return check_source(checker, node);
    enum gpu_status status = find_length(checker, node);
    if (status)
        return status;
    if (GPU_IS_REDUCTION(node->operation))
        return check_reduction(checker, node);
    return checker->has_integers ? check_integers(checker, node) : GPU_OK;
}

/* Python's integers never wrap, so one that is made of the text's own numbers must not either. */
static enum gpu_status check_constant(const struct checker *checker, struct gpu_node *node)
{
    double real = gpu_scalar_real(node->scalar);
    node->is_whole = real == floor(real);
    if (node->operation == GPU_NEGATE && checker->has_integers && real == -0x1p63 &&
        gpu_node_argument(checker->expression, node, 0)->operation == GPU_NUMBER)
        node->scalar = (struct gpu_scalar){{.integer = INT64_MIN}, true};
    bool can_wrap = node->operation <= GPU_MULTIPLY || node->operation == GPU_POWER ||
                    node->operation == GPU_NEGATE || node->operation == GPU_ABS;
    if (!node->scalar.is_integer || !can_wrap ||
        fabs(gpu_node_apply(checker->expression, node, false).real - real) < 0x1p62)
        return GPU_OK;
    return gpu_fail_at(
        checker->error, GPU_BAD_EXPRESSION, node->column,
        "%s gives more than int64 holds. Write one of its numbers as a float, such as 2.0.",
        gpu_node_spelling(node));
}

enum gpu_status gpu_expression_check(struct gpu_expression *expression, enum gpu_dtype dtype,
                                     size_t limit_bytes, struct gpu_error *error)
{
    const struct checker checker = {expression, gpu_dtype_is_integer(dtype), limit_bytes, error};
    enum gpu_status status = GPU_OK;
    expression->dtype = dtype;
    expression->longest_length = 0;
    expression->pass.step_count = expression->pass.reduction_count = 0;
    for (size_t index = 0; index < expression->node_count && !status; index++) {
        struct gpu_node *node = &expression->nodes[index];
        if (node->operation == GPU_NUMBER)
            check_number(&checker, node, node->scalar);
        else if (node->operation == GPU_NAME)
            check_name(&checker, node);
        else
            status = check_operation(&checker, node);
        if (!status)
            gpu_node_fold(expression, node);
        if (!status && node->is_known && !node->is_vector)
            status = check_constant(&checker, node);
        expression->longest_length = size_max(expression->longest_length, node->length);
    }
    return status;
}
