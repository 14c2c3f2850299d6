#include "gpu/plan/sinks.h"

static uint16_t add_buffer(struct gpu_planner *planner, enum gpu_dtype dtype, uint16_t node)
{
    struct gpu_plan *plan = planner->plan;
    size_t number = planner->graph->script->name_count + plan->buffer_count;
    struct gpu_planned_buffer *buffers =
        number < GPU_ABSENT ? base_arena_grow(planner->graph->script->arena, plan->buffers,
                                              plan->buffer_count, sizeof *buffers)
                            : NULL;
    planner->lacks_memory |= !buffers;
    if (!buffers)
        return 0;
    plan->buffers = buffers;
    buffers[plan->buffer_count++] =
        (struct gpu_planned_buffer){dtype, .length = planner->graph->nodes[node].length};
    return (uint16_t)number;
}

struct gpu_planned_buffer *gpu_find_buffer(const struct gpu_planner *planner, uint16_t number)
{
    size_t name_count = planner->graph->script->name_count;
    return number < name_count || planner->lacks_memory
               ? NULL
               : &planner->plan->buffers[number - name_count];
}

static void add_sink(struct gpu_planner *planner, struct gpu_sink sink)
{
    struct gpu_sink *sinks = base_arena_grow(planner->graph->script->arena, planner->sinks,
                                             planner->sink_count, sizeof *sinks);
    planner->lacks_memory |= !sinks;
    if (!sinks)
        return;
    planner->sinks = sinks;
    sinks[planner->sink_count++] = sink;
}

struct gpu_sink gpu_describe_store(const struct gpu_planner *planner, uint16_t node,
                                   enum gpu_dtype dtype, uint16_t buffer)
{
    return (struct gpu_sink){GPU_STORE, dtype,      1, {node}, planner->notes[node].round,
                             buffer,    GPU_ABSENT, 0};
}

struct gpu_sink gpu_describe_temporary(struct gpu_planner *planner, uint16_t node)
{
    enum gpu_dtype dtype = planner->graph->nodes[node].dtype;
    struct gpu_sink sink =
        gpu_describe_store(planner, node, dtype, add_buffer(planner, dtype, node));
    sink.node = node;
    return sink;
}

/* Whether the argument must be whole in the device's memory. */
static bool reads_whole(const struct gpu_node *node, size_t position)
{
    if (node->operation == GPU_VIEW || gpu_node_reads_table(node))
        return position + 1 == node->argument_count;
    return gpu_operation_is_routine(node->operation) &&
           (position == 0 || (node->operation == GPU_MATVEC && position == 2));
}

/* Whether a sink writes it to a buffer of its own. */
static bool is_written(const struct gpu_node *node)
{
    return node->operation == GPU_COUNT_RUNS || node->operation == GPU_COMPACT ||
           gpu_operation_is_tally(node->operation) || gpu_operation_is_routine(node->operation);
}

static bool is_reduced(const struct gpu_node *node)
{
    return gpu_operation_rule(node->operation) == GPU_REDUCING ||
           gpu_operation_is_tally(node->operation);
}

/* Whether it gets into the device's memory anyway. */
static bool is_on_device(const struct gpu_planner *planner, const struct gpu_node *node)
{
    return is_written(node) ||
           (node->operation == GPU_NAME && !planner->options.is_on_host[node->detail]);
}

/* NULL unless the result's keys are wanted. */
static const struct gpu_grouping *find_grouping(const struct gpu_planner *planner, size_t result)
{
    uint16_t number = planner->graph->outputs[result].grouping;
    return number && planner->options.wants_keys ? &planner->graph->groupings[number - 1] : NULL;
}

static void mark_needed(struct gpu_planner *planner)
{
    const struct gpu_graph *graph = planner->graph;
    struct gpu_node_notes *notes = planner->notes;
    for (size_t index = 0; index < graph->script->result_count; index++) {
        const struct gpu_grouping *grouping = find_grouping(planner, index);
        notes[graph->outputs[index].node].is_needed = true;
        for (size_t key = 0; grouping && key < grouping->key_count; key++)
            notes[grouping->keys[key].node].is_needed = true;
    }
    for (size_t index = 0; index < graph->guard_count; index++)
        notes[graph->guards[index].condition].is_needed = true;
    for (size_t number = graph->node_count; number-- > 0;) {
        const struct gpu_node *node = &graph->nodes[number];
        if (!notes[number].is_needed)
            continue;
        for (size_t position = 0; position < node->argument_count; position++) {
            notes[node->arguments[position]].is_needed = true;
            notes[node->arguments[position]].is_indexed |= reads_whole(node, position);
        }
        if (gpu_node_is_vector(node))
            notes[node->length].is_needed = true;
    }
}

/* No node's gets earlier than it is. */
static void find_rounds(struct gpu_planner *planner)
{
    const struct gpu_graph *graph = planner->graph;
    struct gpu_node_notes *notes = planner->notes;
    for (size_t number = 0; number < graph->node_count; number++) {
        const struct gpu_node *node = &graph->nodes[number];
        if (!notes[number].is_needed)
            continue;
        size_t round = gpu_node_is_vector(node) ? notes[node->length].round : 0;
        for (size_t position = 0; position < node->argument_count; position++) {
            uint16_t argument = node->arguments[position];
            bool awaits_store =
                reads_whole(node, position) && !is_on_device(planner, &graph->nodes[argument]);
            round = size_max(round, notes[argument].round + (size_t)awaits_store);
        }
        round += is_written(node) || is_reduced(node);
        notes[number].round = (uint16_t)size_max(notes[number].round, round);
    }
}

/* The length of the most rows that a tally reads, or GPU_ABSENT. */
static uint16_t find_main_length(const struct gpu_planner *planner)
{
    const struct gpu_node *nodes = planner->graph->nodes;
    uint16_t longest = GPU_ABSENT;
    for (size_t number = 0; number < planner->graph->node_count; number++) {
        if (!planner->notes[number].is_needed || !gpu_operation_is_tally(nodes[number].operation))
            continue;
        uint16_t length = nodes[nodes[number].arguments[0]].length;
        if (longest == GPU_ABSENT || nodes[length].value.bits > nodes[longest].value.bits)
            longest = length;
    }
    return longest;
}

/* Some reductions of the main rows wait for a sweep that finds their edges or keys. Those that need
 * not wait do so too, if no other sweep of the rows waits for them, so that all share the last. */
static void align_last_sweep(struct gpu_planner *planner, uint16_t length)
{
    const struct gpu_graph *graph = planner->graph;
    struct gpu_node_notes *notes = planner->notes;
    size_t last_round = 0;
    for (size_t number = graph->node_count; number-- > 0;) {
        const struct gpu_node *node = &graph->nodes[number];
        bool reduces_rows = is_reduced(node) && graph->nodes[node->arguments[0]].length == length;
        if (!notes[number].is_needed ||
            !(notes[number].feeds_rows || reduces_rows || node->length == length))
            continue;
        for (size_t position = 0; position < node->argument_count; position++)
            notes[node->arguments[position]].feeds_rows = true;
        if (gpu_node_is_vector(node))
            notes[node->length].feeds_rows = true;
        if (reduces_rows)
            last_round = size_max(last_round, notes[number].round);
    }
    for (size_t number = 0; number < graph->node_count; number++) {
        const struct gpu_node *node = &graph->nodes[number];
        if (is_reduced(node) && graph->nodes[node->arguments[0]].length == length &&
            !notes[number].feeds_rows)
            notes[number].round = (uint16_t)last_round;
    }
    find_rounds(planner);
}

static void find_sinks_of_node(struct gpu_planner *planner, uint16_t number)
{
    const struct gpu_node *node = &planner->graph->nodes[number];
    struct gpu_node_notes *notes = &planner->notes[number];
    for (size_t position = 0; gpu_node_is_vector(node) && position < node->argument_count;
         position++)
        notes->weight = (uint16_t)size_min(
            notes->weight + 1U + planner->notes[node->arguments[position]].weight, GPU_ABSENT);
    notes->buffer = node->operation == GPU_NAME ? node->detail : GPU_ABSENT;
    if (node->operation == GPU_NAME || gpu_operation_rule(node->operation) == GPU_GENERATING)
        planner->plan->elements_read += planner->graph->nodes[node->length].value.bits;
    /* No sweep reads one that a sink writes before its round, so it can have its buffer now. */
    if (is_written(node))
        notes->buffer = add_buffer(planner, node->dtype, number);
    if (gpu_operation_is_tally(node->operation) && !planner->lacks_memory)
        gpu_find_buffer(planner, notes->buffer)->starts_zeroed = true;
    if (is_written(node) || is_reduced(node)) {
        size_t count = node->operation == GPU_TALLY_COUNT ? 1 : size_min(node->argument_count, 2);
        add_sink(planner, (struct gpu_sink){node->operation,
                                            node->computed_as,
                                            (uint8_t)count,
                                            {node->arguments[0], node->arguments[1]},
                                            notes->round - 1,
                                            notes->buffer,
                                            number,
                                            gpu_node_filter(node)});
    }
    if (notes->is_indexed && !is_on_device(planner, node))
        add_sink(planner, gpu_describe_temporary(planner, number));
}

static bool is_result(const struct gpu_planner *planner, uint16_t buffer)
{
    const struct gpu_planned_buffer *planned = gpu_find_buffer(planner, buffer);
    return planned && planned->is_result;
}

/* Returns its buffer. A tally of no rows would leave its own without memory. */
static uint16_t add_result(struct gpu_planner *planner, uint16_t number, enum gpu_dtype dtype)
{
    const struct gpu_node *node = &planner->graph->nodes[number];
    uint16_t buffer = planner->notes[number].buffer;
    if (!planner->options.stores || !is_written(node) || gpu_operation_is_tally(node->operation) ||
        node->dtype != dtype || is_result(planner, buffer)) {
        buffer = add_buffer(planner, dtype, number);
        add_sink(planner, gpu_describe_store(planner, number, dtype, buffer));
    }
    struct gpu_planned_buffer *planned = gpu_find_buffer(planner, buffer);
    if (planned)
        planned->is_result = true;
    return buffer;
}

static void find_sinks_of_result(struct gpu_planner *planner, size_t index)
{
    struct gpu_plan *plan = planner->plan;
    const struct gpu_graph *graph = planner->graph;
    const struct gpu_output *output = &graph->outputs[index];
    const struct gpu_grouping *grouping = find_grouping(planner, index);
    if (planner->options.stores && output->is_unchanged)
        plan->result_buffers[index] = graph->nodes[output->node].detail;
    else if (gpu_node_is_vector(&graph->nodes[output->node]))
        plan->result_buffers[index] = add_result(planner, output->node, output->dtype);
    if (grouping && !plan->key_buffers)
        plan->key_buffers =
            base_arena_take(graph->script->arena, graph->grouping_count, sizeof *plan->key_buffers);
    planner->lacks_memory |= grouping && !plan->key_buffers;
    for (size_t key = 0; grouping && !planner->lacks_memory && key < grouping->key_count; key++) {
        uint16_t *buffer = &plan->key_buffers[output->grouping - 1][key];
        if (!*buffer)
            *buffer = add_result(planner, grouping->keys[key].node, grouping->keys[key].dtype);
    }
}

void gpu_find_sinks(struct gpu_planner *planner)
{
    const struct gpu_graph *graph = planner->graph;
    mark_needed(planner);
    find_rounds(planner);
    uint16_t main_length = find_main_length(planner);
    if (main_length != GPU_ABSENT)
        align_last_sweep(planner, main_length);
    for (size_t number = 0; number < graph->node_count; number++) {
        if (planner->notes[number].is_needed)
            find_sinks_of_node(planner, (uint16_t)number);
    }
    for (size_t number = 0; number < graph->guard_count; number++) {
        uint16_t condition = graph->guards[number].condition;
        if (gpu_node_is_vector(&graph->nodes[condition]))
            add_sink(planner, (struct gpu_sink){GPU_CHECK,
                                                GPU_INT32,
                                                1,
                                                {condition},
                                                planner->notes[condition].round,
                                                (uint16_t)number,
                                                GPU_ABSENT,
                                                0});
    }
    for (size_t index = 0; index < graph->script->result_count; index++)
        find_sinks_of_result(planner, index);
}
