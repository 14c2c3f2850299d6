/* Shares out the sinks that are ready together among as few sweeps as hold
 * them. What is too much for one sweep goes by way of temporary vectors. */
#include "gpu/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/plan/sinks.h"

/* It copies the steps and constants. */
static void add_stage(struct gpu_planner *planner, struct gpu_stage stage)
{
    struct gpu_plan *plan = planner->plan;
    size_t step_bytes = stage.pass.step_count * sizeof(struct gpu_step);
    size_t constant_bytes = stage.pass.constant_count * sizeof(uint16_t);
    struct gpu_stage *stages = base_arena_grow(planner->graph->script->arena, plan->stages,
                                               plan->stage_count, sizeof *stages);
    plan->stages = stages ? stages : plan->stages;
    char *memory =
        stages ? base_arena_take(planner->graph->script->arena, 1, step_bytes + constant_bytes)
               : NULL;
    planner->lacks_memory |= !memory;
    if (!memory)
        return;
    stage.pass.steps = memcpy(memory, planner->emitter.steps, step_bytes);
    stage.constants = memcpy(memory + step_bytes, planner->emitter.constants, constant_bytes);
    for (size_t number = 0; number < stage.pass.place_count; number++) {
        struct gpu_planned_buffer *buffer = gpu_find_buffer(planner, stage.places[number].buffer);
        if (buffer)
            buffer->last_stage = plan->stage_count;
    }
    stages[plan->stage_count++] = stage;
}

/* The node of a COUNT_RUNS stands for OFFSETS, which works in place. */
static void add_routine(struct gpu_planner *planner, uint16_t number)
{
    const struct gpu_node *node = &planner->graph->nodes[number];
    const struct gpu_node_notes *notes = planner->notes;
    struct gpu_stage stage = {.length = node->length, .routine = number};
    stage.places[stage.pass.place_count++].buffer = notes[number].buffer;
    if (node->operation != GPU_COUNT_RUNS) {
        stage.length = planner->graph->nodes[node->arguments[0]].length;
        stage.places[stage.pass.place_count++].buffer = notes[node->arguments[0]].buffer;
    }
    if (node->operation == GPU_MATVEC)
        stage.places[stage.pass.place_count++].buffer = notes[node->arguments[2]].buffer;
    add_stage(planner, stage);
}

/* For the sinks that were last emitted. */
static void add_sweep(struct gpu_planner *planner, const struct gpu_sink *sinks, size_t count)
{
    add_stage(planner, planner->emitter.stage);
    for (const struct gpu_sink *sink = sinks; sink < sinks + count; sink++) {
        if (sink->operation == GPU_STORE && sink->node != GPU_ABSENT)
            planner->notes[sink->node].buffer = sink->target;
        if (sink->operation == GPU_COUNT_RUNS)
            add_routine(planner, sink->node);
    }
}

// NOLINTBEGIN(misc-no-recursion): the graph's depth bounds it.
static void make_fit(struct gpu_planner *planner, const struct gpu_sink *sink,
                     const uint16_t *operands, size_t count, uint16_t filter);

static bool takes_work(const struct gpu_planner *planner, uint16_t node)
{
    return gpu_emit_count_operands(&planner->emitter, node) > 0;
}

static void make_storable(struct gpu_planner *planner, uint16_t number)
{
    const struct gpu_node *node = &planner->graph->nodes[number];
    struct gpu_sink trial = gpu_describe_store(planner, number, node->dtype, GPU_ABSENT);
    make_fit(planner, &trial, node->arguments, gpu_emit_count_operands(&planner->emitter, number),
             gpu_node_filter(node));
}

/* Puts some of the operands and the filter's, or of what is under them, into temporary vectors,
 * until the sink fits. It does once they all are. */
static void make_fit(struct gpu_planner *planner, const struct gpu_sink *sink,
                     const uint16_t *operands, size_t count, uint16_t filter)
{
    if (planner->lacks_memory || gpu_emit(&planner->emitter, sink, 1))
        return;
    uint16_t parts[GPU_NODE_ARGUMENTS + GPU_MAX_FILTERS];
    memcpy(parts, operands, count * sizeof *parts);
    for (; filter; filter = gpu_node_filter(&planner->graph->nodes[filter]))
        parts[count++] = planner->graph->nodes[filter].arguments[0];
    for (size_t position = 0; position < count; position++) {
        if (takes_work(planner, parts[position]))
            make_storable(planner, parts[position]);
    }
    while (!planner->lacks_memory && !gpu_emit(&planner->emitter, sink, 1)) {
        uint16_t hardest = 0;
        for (size_t position = 0; position < count; position++) {
            if (takes_work(planner, parts[position]) &&
                (!hardest ||
                 planner->notes[parts[position]].weight > planner->notes[hardest].weight))
                hardest = parts[position];
        }
        make_storable(planner, hardest);
        struct gpu_sink store = gpu_describe_temporary(planner, hardest);
        gpu_emit(&planner->emitter, &store, 1);
        add_sweep(planner, &store, 1);
    }
}
// NOLINTEND(misc-no-recursion)

/* The sinks have one round and one length. */
static void add_sweeps(struct gpu_planner *planner, const struct gpu_sink *sinks, size_t count)
{
    for (size_t taken = 0; count > 0 && !planner->lacks_memory; sinks += taken, count -= taken) {
        taken = count;
        if (!gpu_emit(&planner->emitter, sinks, count)) {
            make_fit(planner, sinks, sinks->operands, sinks->operand_count, sinks->filter);
            for (taken = 1; taken < count && gpu_emit(&planner->emitter, sinks, taken + 1);)
                taken++;
            gpu_emit(&planner->emitter, sinks, taken);
        }
        add_sweep(planner, sinks, taken);
    }
}

/* A round's routines are a group of their own. */
static uint32_t find_group(const struct gpu_graph *graph, const struct gpu_sink *sink)
{
    return (uint32_t)sink->round << 16 |
           (gpu_operation_is_routine(sink->operation) ? GPU_ABSENT
                                                      : graph->nodes[sink->operands[0]].length);
}

static gpu_int128 find_rank(const struct gpu_graph *graph, const struct gpu_sink *sink)
{
    const struct gpu_node *operand = &graph->nodes[sink->operands[0]];
    uint64_t filter = operand->operation == GPU_MASK ? gpu_node_filter(operand) : sink->filter;
    return (gpu_int128)find_group(graph, sink) << 64 | filter << 32 |
           (uint64_t)sink->operands[0] << 16 | sink->operation;
}

/* Sinks of one filter come together, and so do those of one operand, which then find it in the
 * accumulator. */
static int compare_sinks(const void *left_sink, const void *right_sink, void *graph)
{
    gpu_int128 left = find_rank(graph, left_sink);
    gpu_int128 right = find_rank(graph, right_sink);
    return (left > right) - (left < right);
}

enum gpu_status gpu_plan_make(struct gpu_plan *plan, const struct gpu_graph *graph,
                              struct gpu_plan_options options, struct gpu_error *error)
{
    struct gpu_planner planner;
    memset(&planner, 0, offsetof(struct gpu_planner, emitter));
    planner.plan = plan;
    planner.graph = planner.emitter.graph = graph;
    planner.options = options;
    planner.notes = planner.emitter.notes =
        base_arena_take(graph->script->arena, graph->node_count, sizeof *planner.notes);
    planner.emitter.survey = 0;
    if (!planner.notes)
        return gpu_fail_allocation(error);
    gpu_find_sinks(&planner);
    struct gpu_sink *sinks = planner.sinks;
    if (planner.sink_count > 1)
        qsort_r(sinks, planner.sink_count, sizeof *sinks, compare_sinks, (void *)graph);
    for (size_t first = 0, end = 0; first < planner.sink_count; first = end) {
        while (end < planner.sink_count &&
               find_group(graph, &sinks[end]) == find_group(graph, &sinks[first]))
            end++;
        if (!gpu_operation_is_routine(sinks[first].operation))
            add_sweeps(&planner, sinks + first, end - first);
        for (; first < end && gpu_operation_is_routine(sinks[first].operation); first++)
            add_routine(&planner, sinks[first].node);
    }
    return planner.lacks_memory ? gpu_fail_allocation(error) : GPU_OK;
}
