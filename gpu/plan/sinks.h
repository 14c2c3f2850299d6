/* Finds a graph's sinks, their buffers, and the round in which each runs. For plan.c alone. */
#pragma once

#include "gpu/plan/emit.h"

struct gpu_planner {
    struct gpu_plan *plan;
    const struct gpu_graph *graph;
    struct gpu_plan_options options;
    struct gpu_node_notes *notes;
    struct gpu_sink *sinks;
    size_t sink_count;
    bool lacks_memory; /* after which every step does nothing */
    struct gpu_emitter emitter;
};

void gpu_find_sinks(struct gpu_planner *planner);

/* NULL for a name's. */
struct gpu_planned_buffer *gpu_find_buffer(const struct gpu_planner *planner, uint16_t number);

struct gpu_sink gpu_describe_store(const struct gpu_planner *planner, uint16_t node,
                                   enum gpu_dtype dtype, uint16_t buffer);
/* The same, into a new buffer that later sweeps then read the node from. */
struct gpu_sink gpu_describe_temporary(struct gpu_planner *planner, uint16_t node);
