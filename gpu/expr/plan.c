/* Chooses what each pass does: every reduction that is ready and fits, and last the result. */
#include "gpu/expr/emit.h"
#include "gpu/expr/scalars.h"

static enum gpu_status fold_scalars(struct gpu_expression *expression, struct gpu_error *error)
{
    for (size_t number = 0; number < expression->pass.reduction_count; number++)
        gpu_node_finish_reduction(expression->reducing[number], &expression->totals[number]);
    for (struct gpu_node *node = expression->nodes;
         node < expression->nodes + expression->node_count; node++) {
        gpu_node_fold(expression, node);
        gpu_emit_count_slots(expression, node);
        if (node->power_column && node->is_known && gpu_scalar_real(node->scalar) < 0)
            return gpu_fail_at(error, GPU_BAD_EXPRESSION, node->power_column,
                               "An exponent of %.17g would make this job's integers fractional. "
                               "Use a float dtype.",
                               gpu_scalar_real(node->scalar));
    }
    return GPU_OK;
}

static bool is_ready_to_reduce(struct gpu_expression *expression, const struct gpu_node *node)
{
    if (!GPU_IS_REDUCTION(node->operation) || node->is_known)
        return false;
    return gpu_node_argument(expression, node, 0)->is_known &&
           gpu_node_argument(expression, node, node->argument_count - 1U)->is_known;
}

static enum gpu_status fail_too_wide(const struct gpu_node *node, struct gpu_error *error)
{
    return gpu_fail_at(
        error, GPU_BAD_EXPRESSION, node->column,
        "This needs more than %d partial results at once. Split it, and store the first part.",
        GPU_MAX_SLOTS);
}

static enum gpu_status plan_reductions(struct gpu_expression *expression, struct gpu_error *error)
{
    struct gpu_pass *pass = &expression->pass;
    const struct gpu_node *held = NULL;
    for (struct gpu_node *node = expression->nodes;
         node < expression->nodes + expression->node_count; node++) {
        if (!is_ready_to_reduce(expression, node) ||
            (held && node->length != expression->pass_length))
            continue;
        bool fits = false;
        enum gpu_status status = gpu_emit(expression, node, held, &fits, error);
        if (status || (!fits && !held))
            return status ? status : fail_too_wide(node, error);
        if (!fits)
            continue;
        held = gpu_node_argument(expression, node, 0);
        expression->pass_length = node->length;
        expression->reducing[pass->reduction_count] = node;
        expression->totals[pass->reduction_count] = (struct gpu_partial){0};
        pass->reductions[pass->reduction_count++] = (uint8_t)node->operation;
    }
    return GPU_OK;
}

enum gpu_status gpu_expression_plan(struct gpu_expression *expression, struct gpu_error *error)
{
    struct gpu_pass *pass = &expression->pass;
    struct gpu_node *root = expression->root;
    expression->is_done = pass->step_count > 0 && pass->reduction_count == 0;
    enum gpu_status status = expression->is_done ? GPU_OK : fold_scalars(expression, error);
    pass->places_used = expression->pass_length = 0;
    pass->step_count = pass->constant_count = pass->slot_count = pass->reduction_count = 0;
    if (!status && !expression->is_done)
        status = plan_reductions(expression, error);
    if (status || expression->is_done || pass->reduction_count > 0)
        return status;

    expression->is_done = !root->is_vector;
    if (expression->is_done)
        return GPU_OK;
    bool fits = false;
    expression->pass_length = root->length;
    status = gpu_emit(expression, root, NULL, &fits, error);
    return status || fits ? status : fail_too_wide(root, error);
}
