#include "gpu/plan/emit.h"

#include <string.h>

enum { WHERE_ELSE = 2 }; /* the operand that a step can take only from a slot */

static const struct gpu_node *node_of(const struct gpu_emitter *emitter, uint16_t node)
{
    return &emitter->graph->nodes[node];
}

static bool is_in_memory(const struct gpu_emitter *emitter, uint16_t node)
{
    return emitter->notes[node].buffer != GPU_ABSENT ||
           node_of(emitter, node)->operation == GPU_VIEW;
}

size_t gpu_emit_count_operands(const struct gpu_emitter *emitter, uint16_t number)
{
    const struct gpu_node *node = node_of(emitter, number);
    if (!gpu_node_is_vector(node) || is_in_memory(emitter, number) ||
        gpu_operation_rule(node->operation) == GPU_GENERATING)
        return 0;
    switch (node->operation) {
    case GPU_RUN:
        return 0;
    case GPU_BIN:
    case GPU_MASK:
        return 1;
    case GPU_WHERE:
        return 3;
    default:
        return size_min(node->argument_count, 2);
    }
}

static size_t class_bytes(enum gpu_dtype dtype)
{
    return gpu_dtype_bytes(gpu_dtype_class(dtype));
}

/* Whether a step can name it as an operand, with no step of its own. */
static bool is_direct(const struct gpu_emitter *emitter, uint16_t number)
{
    const struct gpu_node *node = node_of(emitter, number);
    size_t bytes = gpu_pass_value_bytes(&emitter->stage.pass);
    if (!gpu_node_is_vector(node))
        return true;
    if (node->dtype != gpu_dtype_class(node->dtype) || gpu_dtype_bytes(node->dtype) != bytes)
        return false;
    if (emitter->notes[number].buffer != GPU_ABSENT)
        return true;
    const struct gpu_node *start = node_of(emitter, node->arguments[0]);
    return node->operation == GPU_VIEW && start->is_known &&
           start->value.bits * bytes % GPU_ALIGNMENT_BYTES == 0;
}

static bool is_repeated(const uint16_t *operands, size_t position)
{
    return (position > 0 && operands[0] == operands[position]) ||
           (position > 1 && operands[1] == operands[position]);
}

/* Returns its place in `list`. */
static uint8_t append(struct gpu_emitter *emitter, uint16_t *list, uint8_t *count, size_t capacity,
                      uint16_t item)
{
    emitter->overflows |= *count == capacity;
    if (emitter->overflows)
        return 0;
    list[*count] = item;
    return (*count)++;
}

// NOLINTBEGIN(misc-no-recursion): GPU_MAX_STEPS bounds it.
static uint8_t survey(struct gpu_emitter *emitter, const uint16_t *operands, size_t count);

/* Filters that make the same test have one number. It is `filter_count` for a new one. */
static uint8_t number_filter(const struct gpu_emitter *emitter, uint16_t filter)
{
    uint8_t number = 0;
    while (number < emitter->stage.pass.filter_count &&
           memcmp(node_of(emitter, emitter->filters[number])->arguments,
                  node_of(emitter, filter)->arguments, 3 * sizeof(uint16_t)) != 0)
        number++;
    return number;
}

static void survey_filter(struct gpu_emitter *emitter, uint16_t filter)
{
    uint8_t *count = &emitter->stage.pass.filter_count;
    for (; filter && !emitter->overflows; filter = gpu_node_filter(node_of(emitter, filter))) {
        if (number_filter(emitter, filter) < *count)
            continue;
        append(emitter, emitter->filters, count, GPU_MAX_FILTERS, filter);
        survey(emitter, node_of(emitter, filter)->arguments, 1);
    }
}

/* Counts each node's uses and the slots that it needs, and finds the pass's width. Returns the most
 * slots that the operands need. */
static uint8_t survey(struct gpu_emitter *emitter, const uint16_t *operands, size_t count)
{
    uint8_t most = 0;
    for (size_t position = 0; position < count && !emitter->overflows; position++) {
        uint16_t number = operands[position];
        const struct gpu_node *node = node_of(emitter, number);
        struct gpu_node_notes *notes = &emitter->notes[number];
        if (is_repeated(operands, position))
            continue;
        if (notes->survey != emitter->survey) {
            size_t own_count = gpu_emit_count_operands(emitter, number);
            emitter->overflows |= own_count > 0 && ++emitter->surveyed_count > GPU_MAX_STEPS;
            emitter->stage.pass.is_wide |=
                gpu_node_is_vector(node) && class_bytes(node->dtype) == sizeof(uint64_t);
            notes->survey = emitter->survey;
            notes->uses = 0;
            notes->slot = GPU_NO_SLOT;
            notes->slots_needed =
                own_count ? (uint8_t)size_max(survey(emitter, node->arguments, own_count), 1) : 0;
            survey_filter(emitter, own_count ? gpu_node_filter(node) : 0);
        }
        notes->uses++;
        most = notes->slots_needed == most && most > 0
                   ? most + 1
                   : (uint8_t)size_max(most, notes->slots_needed);
    }
    return most;
}
// NOLINTEND(misc-no-recursion)

static void add_step(struct gpu_emitter *emitter, struct gpu_step step)
{
    struct gpu_pass *pass = &emitter->stage.pass;
    emitter->overflows |= pass->step_count == GPU_MAX_STEPS;
    pass->has_row_steps |= step.operation >= GPU_BIN && step.operation <= GPU_TALLY_MAX;
    if (!emitter->overflows)
        emitter->steps[pass->step_count++] = step;
}

/* Adds them in a row, unless they are there in that order. Returns where the first is. */
static uint8_t add_constants(struct gpu_emitter *emitter, const uint16_t *nodes, size_t count)
{
    struct gpu_pass *pass = &emitter->stage.pass;
    for (size_t first = 0; first + count <= pass->constant_count; first++) {
        if (emitter->constants[first] == nodes[0] &&
            memcmp(emitter->constants + first, nodes, count * sizeof *nodes) == 0)
            return (uint8_t)first;
    }
    emitter->overflows |= pass->constant_count + count > GPU_MAX_CONSTANTS;
    if (emitter->overflows)
        return 0;
    memcpy(emitter->constants + pass->constant_count, nodes, count * sizeof *nodes);
    pass->constant_count += count;
    return (uint8_t)(pass->constant_count - count);
}

/* `element_bytes` is 0 for a whole place. */
static uint8_t add_new_place(struct gpu_emitter *emitter, struct gpu_stage_place place,
                             size_t element_bytes)
{
    struct gpu_pass *pass = &emitter->stage.pass;
    emitter->overflows |= pass->place_count == GPU_MAX_PLACES;
    if (emitter->overflows)
        return 0;
    emitter->stage.places[pass->place_count] = place;
    pass->place_bytes[pass->place_count] = (uint8_t)element_bytes;
    return pass->place_count++;
}

static uint8_t add_place(struct gpu_emitter *emitter, struct gpu_stage_place place,
                         size_t element_bytes)
{
    const struct gpu_stage *stage = &emitter->stage;
    for (uint8_t number = 0; number < stage->pass.place_count; number++) {
        if (stage->places[number].buffer == place.buffer &&
            stage->places[number].start == place.start &&
            stage->pass.place_bytes[number] == element_bytes)
            return number;
    }
    return add_new_place(emitter, place, element_bytes);
}

static uint8_t add_place_of(struct gpu_emitter *emitter, uint16_t number)
{
    const struct gpu_node *node = node_of(emitter, number);
    struct gpu_stage_place place = {emitter->notes[number].buffer, 0};
    if (place.buffer == GPU_ABSENT)
        place =
            (struct gpu_stage_place){emitter->notes[node->arguments[1]].buffer, node->arguments[0]};
    return add_place(emitter, place, gpu_dtype_bytes(node->dtype));
}

static uint8_t find_free_slot(struct gpu_emitter *emitter)
{
    uint8_t slot = 0;
    while (slot < GPU_MAX_SLOTS && emitter->slot_nodes[slot] != GPU_ABSENT)
        slot++;
    emitter->overflows |= slot == GPU_MAX_SLOTS;
    if (emitter->overflows)
        return 0;
    emitter->stage.pass.slot_count = (uint8_t)size_max(emitter->stage.pass.slot_count, slot + 1U);
    return slot;
}

static void save_held(struct gpu_emitter *emitter)
{
    struct gpu_pass *pass = &emitter->stage.pass;
    uint8_t slot = find_free_slot(emitter);
    if (!emitter->overflows && emitter->steps[pass->step_count - 1].save_slot != GPU_NO_SLOT)
        add_step(emitter, (struct gpu_step){GPU_SAME,
                                            gpu_dtype_class(node_of(emitter, emitter->held)->dtype),
                                            .a = {GPU_FROM_ACCUMULATOR, 0}});
    if (emitter->overflows)
        return;
    emitter->steps[pass->step_count - 1].save_slot = emitter->notes[emitter->held].slot = slot;
    emitter->slot_nodes[slot] = emitter->held;
}

static bool is_in_slot(const struct gpu_emitter *emitter, uint16_t node)
{
    return emitter->notes[node].slot != GPU_NO_SLOT;
}

static struct gpu_operand find_operand(struct gpu_emitter *emitter, uint16_t node)
{
    if (!gpu_node_is_vector(node_of(emitter, node)))
        return (struct gpu_operand){GPU_FROM_CONSTANT, add_constants(emitter, &node, 1)};
    if (node == emitter->held)
        return (struct gpu_operand){GPU_FROM_ACCUMULATOR, 0};
    if (is_in_slot(emitter, node))
        return (struct gpu_operand){GPU_FROM_SLOT, emitter->notes[node].slot};
    return (struct gpu_operand){GPU_FROM_PLACE, add_place_of(emitter, node)};
}

/* The distinct operands that must be in the accumulator or a slot. The one that is held comes
 * first, and then the hungriest for slots, while few are taken. Returns how many. */
static size_t order_operands(const struct gpu_emitter *emitter, const uint16_t *operands,
                             size_t count, uint16_t order[3])
{
    size_t ranks[3];
    size_t ordered = 0;
    for (size_t position = 0; position < count; position++) {
        uint16_t node = operands[position];
        bool is_else = count > WHERE_ELSE && node == operands[WHERE_ELSE];
        if (is_repeated(operands, position) || (is_direct(emitter, node) && !is_else))
            continue;
        size_t rank = node == emitter->held || is_in_slot(emitter, node)
                          ? SIZE_MAX
                          : 2U * size_max(emitter->notes[node].slots_needed, 1) + is_else;
        size_t place = ordered++;
        for (; place > 0 && ranks[place - 1] < rank; place--) {
            ranks[place] = ranks[place - 1];
            order[place] = order[place - 1];
        }
        ranks[place] = rank;
        order[place] = node;
    }
    return ordered;
}

static bool needs_work(const struct gpu_emitter *emitter, const uint16_t *nodes, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (!is_in_slot(emitter, nodes[index]))
            return true;
    }
    return false;
}

static bool is_worth_a_slot(const struct gpu_emitter *emitter, uint16_t node)
{
    return emitter->keeping != GPU_KEEP_NONE && !is_direct(emitter, node) &&
           (emitter->keeping == GPU_KEEP_ALL || !is_in_memory(emitter, node));
}

static void release_operands(struct gpu_emitter *emitter, const uint16_t *operands, size_t count)
{
    for (size_t position = 0; position < count; position++) {
        struct gpu_node_notes *notes = &emitter->notes[operands[position]];
        notes->uses -= !is_repeated(operands, position) && notes->uses > 0;
        bool is_wanted = notes->uses > 0 && is_worth_a_slot(emitter, operands[position]);
        if (notes->slot != GPU_NO_SLOT && !emitter->slot_pins[notes->slot] && !is_wanted) {
            emitter->slot_nodes[notes->slot] = GPU_ABSENT;
            notes->slot = GPU_NO_SLOT;
        }
    }
}

// NOLINTBEGIN(misc-no-recursion): the survey has bounded it.
static void hold(struct gpu_emitter *emitter, uint16_t number);

/* Takes the steps that the operands need, and names them in `step`. */
static void prepare(struct gpu_emitter *emitter, const uint16_t *operands, size_t count,
                    struct gpu_step *step)
{
    uint16_t order[3];
    uint8_t pinned[3];
    size_t pinned_count = 0;
    size_t ordered = order_operands(emitter, operands, count, order);
    for (size_t rank = 0; rank < ordered && !emitter->overflows; rank++) {
        uint16_t node = order[rank];
        bool is_else = count > WHERE_ELSE && node == operands[WHERE_ELSE];
        if (!is_in_slot(emitter, node))
            hold(emitter, node);
        if (!is_in_slot(emitter, node) &&
            (is_else || needs_work(emitter, order + rank + 1, ordered - rank - 1)))
            save_held(emitter);
        if (is_in_slot(emitter, node))
            emitter->slot_pins[pinned[pinned_count++] = emitter->notes[node].slot]++;
    }
    if (emitter->overflows)
        return;
    step->a = find_operand(emitter, operands[0]);
    if (count > 1)
        step->b = find_operand(emitter, operands[1]);
    if (count > WHERE_ELSE)
        step->extra = emitter->notes[operands[WHERE_ELSE]].slot;
    while (pinned_count > 0)
        emitter->slot_pins[pinned[--pinned_count]]--;
    release_operands(emitter, operands, count);
}

/* A sweep makes each test once, and remembers its outcome. No operand of one has a filter. */
static void apply_filter(struct gpu_emitter *emitter, uint16_t filter)
{
    unsigned wanted = 0;
    for (; filter && !emitter->overflows; filter = gpu_node_filter(node_of(emitter, filter)))
        wanted |= 1U << number_filter(emitter, filter);
    unsigned known = wanted & emitter->known_filters;
    if (known != emitter->filters_in_force)
        add_step(emitter, (struct gpu_step){GPU_REFILTER, GPU_INT32, GPU_NO_SLOT,
                                            (uint8_t)(known >> 8), .b.index = (uint8_t)known});
    for (uint8_t number = 0; number < emitter->stage.pass.filter_count; number++) {
        if (!((wanted & ~known) >> number & 1))
            continue;
        const struct gpu_node *node = node_of(emitter, emitter->filters[number]);
        struct gpu_step step = {GPU_FILTER, node->computed_as, GPU_NO_SLOT, .b.index = number};
        prepare(emitter, node->arguments, 1, &step);
        step.extra = add_constants(emitter, node->arguments + 1, 2);
        add_step(emitter, step);
        emitter->held = node->arguments[0];
    }
    emitter->known_filters |= wanted;
    emitter->filters_in_force = wanted;
}

static void describe(struct gpu_emitter *emitter, uint16_t number, struct gpu_step *step)
{
    const struct gpu_node *node = node_of(emitter, number);
    size_t count = gpu_emit_count_operands(emitter, number);
    if (is_direct(emitter, number)) {
        *step = (struct gpu_step){GPU_SAME, gpu_dtype_class(node->dtype), GPU_NO_SLOT,
                                  .a = find_operand(emitter, number)};
    } else if (is_in_memory(emitter, number)) {
        *step = (struct gpu_step){GPU_LOAD, node->dtype, GPU_NO_SLOT,
                                  .extra = add_place_of(emitter, number)};
    } else {
        bool is_masked = node->operation == GPU_MASK;
        size_t constant_count = node->argument_count - count - is_masked;
        if (is_masked)
            apply_filter(emitter, gpu_node_filter(node));
        if (count > 0)
            prepare(emitter, node->arguments, count, step);
        if (gpu_node_reads_table(node))
            step->extra = add_place(
                emitter, (struct gpu_stage_place){emitter->notes[node->arguments[2]].buffer, 0}, 0);
        else if (constant_count > 0)
            step->extra = add_constants(emitter, node->arguments + count, constant_count);
    }
}

/* Leaves the node in the accumulator. */
static void hold(struct gpu_emitter *emitter, uint16_t number)
{
    if (emitter->held == number || emitter->overflows)
        return;
    const struct gpu_node *node = node_of(emitter, number);
    struct gpu_step step = {node->operation, node->computed_as, GPU_NO_SLOT,
                            .extra = (uint8_t)node->detail};
    describe(emitter, number, &step);
    add_step(emitter, step);
    emitter->held = number;
    if (emitter->notes[number].uses > 1 && is_worth_a_slot(emitter, number))
        save_held(emitter);
}
// NOLINTEND(misc-no-recursion)

static void emit_sink(struct gpu_emitter *emitter, const struct gpu_sink *sink)
{
    struct gpu_stage *stage = &emitter->stage;
    struct gpu_stage_place target = {sink->target, 0};
    struct gpu_step step = {sink->operation, sink->dtype, .save_slot = GPU_NO_SLOT};
    if (gpu_operation_is_tally(sink->operation))
        apply_filter(emitter, sink->filter);
    prepare(emitter, sink->operands, sink->operand_count, &step);
    if (gpu_operation_is_tally(sink->operation)) {
        step.extra =
            append(emitter, stage->tallies, &stage->pass.tally_count, GPU_MAX_TALLIES, sink->node);
        stage->tally_places[step.extra] = add_place(emitter, target, 0);
    } else if (sink->operation == GPU_STORE) {
        step.extra = add_place(emitter, target, gpu_dtype_bytes(sink->dtype));
    } else if (sink->operation == GPU_COUNT_RUNS) {
        step.extra = add_place(emitter, target, 0);
    } else if (sink->operation == GPU_COMPACT) {
        uint16_t offsets = node_of(emitter, sink->node)->arguments[2];
        step.extra = add_new_place(emitter, target, 0);
        add_new_place(emitter, (struct gpu_stage_place){emitter->notes[offsets].buffer, 0}, 0);
        step.save_slot = find_free_slot(emitter);
    } else if (sink->operation == GPU_CHECK) {
        step.extra = append(emitter, stage->guards, &stage->pass.check_count, GPU_MAX_CHECK_STEPS,
                            sink->target);
    } else {
        step.extra = append(emitter, stage->reductions, &stage->pass.reduction_count,
                            GPU_MAX_REDUCTIONS, sink->node);
    }
    add_step(emitter, step);
    emitter->held = sink->operands[0];
}

static bool try_to_emit(struct gpu_emitter *emitter, const struct gpu_sink *sinks, size_t count,
                        enum gpu_keeping keeping)
{
    emitter->stage.pass = (struct gpu_pass){0};
    emitter->stage.routine = 0;
    emitter->stage.length = node_of(emitter, sinks->operands[0])->length;
    emitter->survey++;
    emitter->surveyed_count = 0;
    emitter->keeping = keeping;
    emitter->known_filters = emitter->filters_in_force = 0;
    emitter->overflows = count > GPU_MAX_STEPS;
    emitter->held = GPU_ABSENT;
    memset(emitter->slot_nodes, 0xff, sizeof emitter->slot_nodes);
    memset(emitter->slot_pins, 0, sizeof emitter->slot_pins);
    for (size_t index = 0; index < count && !emitter->overflows; index++) {
        survey_filter(emitter, sinks[index].filter);
        survey(emitter, sinks[index].operands, sinks[index].operand_count);
    }
    for (size_t index = 0; index < count && !emitter->overflows; index++)
        emit_sink(emitter, &sinks[index]);
    size_t tally_bytes = emitter->stage.pass.tally_count ? GPU_LEAST_TALLY_BYTES : 0;
    return !emitter->overflows &&
           gpu_pass_thread_bytes(&emitter->stage.pass) + tally_bytes <= GPU_THREAD_MEMORY_BYTES;
}

/* Tallies put shared memory to better use than slots for columns, which can be loaded again. */
bool gpu_emit(struct gpu_emitter *emitter, const struct gpu_sink *sinks, size_t count)
{
    const struct gpu_pass *pass = &emitter->stage.pass;
    bool fits = try_to_emit(emitter, sinks, count, GPU_KEEP_ALL);
    if (fits && (pass->tally_count == 0 || pass->slot_count <= 1))
        return true;
    if (emitter->surveyed_count > GPU_MAX_STEPS)
        return false;
    return try_to_emit(emitter, sinks, count, GPU_KEEP_COMPUTED) ||
           try_to_emit(emitter, sinks, count, fits ? GPU_KEEP_ALL : GPU_KEEP_NONE);
}
