#include "gpu/expr/emit.h"

#include <math.h>

#include "gpu/expr/scalars.h"

enum { WHERE_ELSE = 2 }; /* the argument that a step can take only from a slot */

static const struct gpu_operand ACCUMULATOR = {GPU_FROM_ACCUMULATOR, 0};

/* It counts on past the pass's room, and writes only within it. */
struct emitter {
    struct gpu_expression *expression;
    size_t step_count;
    size_t constant_count;
    size_t slot_count;
    uint64_t places_used;
    enum gpu_status status;
    struct gpu_error *error;
};

static void add_step(struct emitter *emitter, struct gpu_step step)
{
    if (step.save_slot != GPU_NO_SLOT)
        emitter->slot_count = size_max(emitter->slot_count, step.save_slot + 1U);
    if (emitter->step_count++ < GPU_MAX_STEPS)
        emitter->expression->pass.steps[emitter->step_count - 1] = step;
}

static struct gpu_operand add_constant(struct emitter *emitter, union gpu_number number)
{
    if (emitter->constant_count++ < GPU_MAX_CONSTANTS)
        emitter->expression->pass.constants[emitter->constant_count - 1] = number;
    return (struct gpu_operand){GPU_FROM_CONSTANT, (uint8_t)(emitter->constant_count - 1)};
}

static bool fits_dtype(struct gpu_scalar scalar, enum gpu_dtype dtype, int64_t *integer)
{
    return gpu_scalar_integer(scalar, integer) &&
           (dtype != GPU_INT32 || *integer == (int32_t)*integer);
}

static union gpu_number to_integer(struct emitter *emitter, const struct gpu_node *user,
                                   struct gpu_scalar scalar, enum gpu_dtype dtype)
{
    union gpu_number number = {0};
    if (!fits_dtype(scalar, dtype, &number.integer) && !emitter->status)
        emitter->status =
            gpu_fail_at(emitter->error, GPU_BAD_EXPRESSION, user->column,
                        "%s is given %.17g, which is not a whole number that %s holds.",
                        gpu_node_spelling(user), gpu_scalar_real(scalar), gpu_dtype_name(dtype));
    return number;
}

static bool is_leaf(const struct gpu_node *node)
{
    return !node->is_vector || node->operation == GPU_NAME;
}

static struct gpu_operand scalar_operand(struct emitter *emitter, const struct gpu_node *user,
                                         struct gpu_scalar scalar)
{
    enum gpu_dtype dtype = emitter->expression->dtype;
    return add_constant(emitter, gpu_dtype_is_integer(dtype)
                                     ? to_integer(emitter, user, scalar, dtype)
                                     : (union gpu_number){gpu_scalar_real(scalar)});
}

static struct gpu_operand leaf_operand(struct emitter *emitter, const struct gpu_node *user,
                                       const struct gpu_node *leaf)
{
    if (!leaf->is_vector)
        return scalar_operand(emitter, user, leaf->scalar);
    uint8_t place = (uint8_t)(1 + leaf->arguments[0]);
    emitter->places_used |= UINT64_C(1) << place;
    return (struct gpu_operand){GPU_FROM_PLACE, place};
}

/* The positions of the arguments that take steps of their own. The hungriest for slots comes first,
 * while none is taken. Returns how many. */
static size_t order_arguments(struct gpu_expression *expression, const struct gpu_node *node,
                              size_t order[3])
{
    size_t count = 0;
    for (size_t position = node->argument_count;
         position-- > 0 && !GPU_IS_SOURCE(node->operation);) {
        const struct gpu_node *argument = gpu_node_argument(expression, node, position);
        if (is_leaf(argument) && position != WHERE_ELSE)
            continue;
        size_t rank = count++;
        for (; rank > 0 && gpu_node_argument(expression, node, order[rank - 1])->slots_needed <
                               argument->slots_needed;
             rank--)
            order[rank] = order[rank - 1];
        order[rank] = position;
    }
    return count;
}

/* The last argument to be worked out can stay in the accumulator. */
static bool needs_slot(const size_t order[3], size_t rank, size_t count)
{
    return rank + 1 < count || order[rank] == WHERE_ELSE;
}

void gpu_emit_count_slots(struct gpu_expression *expression, struct gpu_node *node)
{
    size_t order[3];
    size_t count = node->is_vector ? order_arguments(expression, node, order) : 0;
    for (size_t rank = 0; rank < count; rank++) {
        size_t needed = size_max(gpu_node_argument(expression, node, order[rank])->slots_needed,
                                 needs_slot(order, rank, count));
        node->slots_needed = (uint8_t)size_max(node->slots_needed, rank + needed);
    }
}

static void describe_source(struct emitter *emitter, const struct gpu_node *node,
                            struct gpu_step *step)
{
    struct gpu_expression *expression = emitter->expression;
    step->extra = (uint16_t)emitter->constant_count;
    if (node->operation == GPU_RANDOM) {
        struct gpu_scalar seed = gpu_node_argument(expression, node, 1)->scalar;
        if (fabs(seed.number.real) >= 0x1p53)
            emitter->status = gpu_fail_at(
                emitter->error, GPU_BAD_EXPRESSION, node->column,
                "A seed must be below 2**53, past which float64 cannot tell whole numbers apart.");
        add_constant(emitter, to_integer(emitter, node, seed, GPU_INT64));
    } else if (node->operation == GPU_LINSPACE) {
        double first = gpu_node_argument(expression, node, 0)->scalar.number.real;
        double last = gpu_node_argument(expression, node, 1)->scalar.number.real;
        int64_t gaps = (int64_t)size_max(node->length, 2) - 1;
        add_constant(emitter, (union gpu_number){first});
        add_constant(emitter, (union gpu_number){(last - first) / (double)gaps});
        add_constant(emitter, (union gpu_number){last});
        add_constant(emitter, (union gpu_number){.integer = gaps});
    }
}

/* NumPy takes these short cuts too, and their results are exact. */
static bool simplify_power(struct emitter *emitter, double exponent, struct gpu_step *step)
{
    if (exponent == -1) {
        step->b = step->a;
        step->a = add_constant(emitter, (union gpu_number){1.0});
    }
    step->operation = exponent == 2     ? GPU_SQUARE
                      : exponent == 1   ? GPU_SAME
                      : exponent == 0.5 ? GPU_SQRT
                      : exponent == -1  ? GPU_DIVIDE
                                        : GPU_POWER;
    return step->operation != GPU_POWER;
}

/* Compares an integer vector with a number that its dtype lacks, by way of one that it has. */
static bool simplify_comparison(struct emitter *emitter, struct gpu_scalar scalar, bool is_on_left,
                                struct gpu_step *step)
{
    enum gpu_dtype dtype = emitter->expression->dtype;
    union gpu_number bound;
    if (!gpu_dtype_is_integer(dtype) || fits_dtype(scalar, dtype, &bound.integer))
        return false;
    double real = gpu_scalar_real(scalar);
    bool is_equality = step->operation == GPU_EQUAL || step->operation == GPU_NOT_EQUAL;
    bool wants_below =
        (step->operation == GPU_LESS || step->operation == GPU_LESS_EQUAL) != is_on_left;
    if (is_equality ||
        !fits_dtype((struct gpu_scalar){{floor(real)}, false}, dtype, &bound.integer)) {
        bool always = is_equality   ? step->operation == GPU_NOT_EQUAL
                      : wants_below ? real > 0
                                    : real < 0;
        bound.integer = dtype == GPU_INT32 ? INT32_MAX : INT64_MAX;
        wants_below = always;
    }
    step->operation = wants_below ? GPU_LESS_EQUAL : GPU_GREATER;
    step->a = is_on_left ? step->b : step->a;
    step->b = add_constant(emitter, bound);
    return true;
}

/* For a step that has its vectors, and still lacks its scalars. */
static void add_scalars(struct emitter *emitter, const struct gpu_node *node, struct gpu_step *step)
{
    bool compares = GPU_OPERATION_FACTS[node->operation].closure == GPU_COMPARES;
    for (size_t position = 0; position < size_min(node->argument_count, 2); position++) {
        const struct gpu_node *argument = gpu_node_argument(emitter->expression, node, position);
        if (argument->is_vector)
            continue;
        if ((compares && simplify_comparison(emitter, argument->scalar, position == 0, step)) ||
            (node->operation == GPU_POWER && position == 1 &&
             simplify_power(emitter, gpu_scalar_real(argument->scalar), step)))
            return;
        *(position ? &step->b : &step->a) =
            scalar_operand(emitter, node, gpu_node_operand(emitter->expression, node, position));
    }
}

/* Slots from `free_slot` on are its own to use. */
// NOLINTNEXTLINE(misc-no-recursion): GPU_MAX_TERMS bounds it.
static void emit_node(struct emitter *emitter, const struct gpu_node *node, size_t free_slot,
                      struct gpu_step step)
{
    struct gpu_operand operands[3] = {0};
    size_t order[3];
    size_t count = order_arguments(emitter->expression, node, order);
    for (size_t rank = 0; rank < count; rank++) {
        const struct gpu_node *argument = gpu_node_argument(emitter->expression, node, order[rank]);
        uint8_t slot = needs_slot(order, rank, count) ? (uint8_t)(free_slot + rank) : GPU_NO_SLOT;
        if (is_leaf(argument))
            add_step(emitter,
                     (struct gpu_step){GPU_SAME, slot, .a = leaf_operand(emitter, node, argument)});
        else
            emit_node(emitter, argument, free_slot + rank,
                      (struct gpu_step){argument->operation, .save_slot = slot});
        operands[order[rank]] =
            slot == GPU_NO_SLOT ? ACCUMULATOR : (struct gpu_operand){GPU_FROM_SLOT, slot};
    }
    for (size_t position = 0; position < node->argument_count; position++) {
        const struct gpu_node *argument = gpu_node_argument(emitter->expression, node, position);
        if (argument->is_vector && !operands[position].origin)
            operands[position] = leaf_operand(emitter, node, argument);
    }
    step.a = operands[0];
    step.b = operands[1];
    if (node->operation == GPU_WHERE)
        step.extra = operands[WHERE_ELSE].index;
    if (GPU_IS_SOURCE(node->operation))
        describe_source(emitter, node, &step);
    else
        add_scalars(emitter, node, &step);
    add_step(emitter, step);
}

static void emit_result(struct emitter *emitter, const struct gpu_node *root)
{
    if (!is_leaf(root))
        emit_node(emitter, root, 0, (struct gpu_step){root->operation, .save_slot = GPU_NO_SLOT});
    add_step(emitter, (struct gpu_step){GPU_STORE, GPU_NO_SLOT,
                                        .a = is_leaf(root) ? leaf_operand(emitter, root, root)
                                                           : ACCUMULATOR});
    emitter->places_used |= 1U << GPU_RESULT_PLACE;
}

enum gpu_status gpu_emit(struct gpu_expression *expression, struct gpu_node *node,
                         const struct gpu_node *held, bool *fits, struct gpu_error *error)
{
    struct gpu_pass *pass = &expression->pass;
    struct emitter emitter = {expression,
                              pass->step_count,
                              pass->constant_count,
                              pass->slot_count,
                              pass->places_used,
                              GPU_OK,
                              error};
    struct gpu_step reduction = {node->operation, GPU_NO_SLOT, ACCUMULATOR,
                                 .extra = pass->reduction_count};
    size_t reductions = pass->reduction_count + !node->is_vector;
    if (node->is_vector)
        emit_result(&emitter, node);
    else if (node->argument_count == 1 && gpu_node_argument(expression, node, 0) == held)
        add_step(&emitter, reduction);
    else
        emit_node(&emitter, node, 0, reduction);

    *fits = emitter.step_count <= GPU_MAX_STEPS && emitter.constant_count <= GPU_MAX_CONSTANTS &&
            emitter.slot_count <= GPU_MAX_SLOTS && reductions <= GPU_MAX_REDUCTIONS &&
            gpu_scratch_bytes(emitter.slot_count, reductions) <= GPU_THREAD_MEMORY_BYTES;
    if (*fits) {
        pass->step_count = (uint16_t)emitter.step_count;
        pass->constant_count = (uint16_t)emitter.constant_count;
        pass->slot_count = (uint8_t)emitter.slot_count;
        pass->places_used = emitter.places_used;
    }
    return emitter.status;
}
