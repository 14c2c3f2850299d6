/* The stages that work out a graph, in order. They are made before the job is queued, and never
 * change. What is known only later, a stage names by its scalar node. */
#pragma once

#include "gpu/graph/graph.h"

/* A vector that the plan writes. The script's names have the first buffer numbers, and these the
 * rest. */
struct gpu_planned_buffer {
    enum gpu_dtype dtype;
    uint16_t length;
    bool is_result; /* or else temporary, and on the device */
    bool starts_zeroed;
    size_t last_stage;
};

struct gpu_stage_place {
    uint16_t buffer;
    uint16_t start; /* the index of its first element; node 0 is 0 */
};

struct gpu_stage {
    struct gpu_pass pass; /* without its constants, tallies and routine */
    const uint16_t *constants;
    uint16_t length;
    uint16_t routine; /* its node, or 0 for a sweep */
    struct gpu_stage_place places[GPU_MAX_PLACES];
    uint16_t reductions[GPU_MAX_REDUCTIONS];
    uint16_t tallies[GPU_MAX_TALLIES];
    uint8_t tally_places[GPU_MAX_TALLIES];
    uint16_t guards[GPU_MAX_CHECK_STEPS];
};

/* Zeroed, it is empty. */
struct gpu_plan {
    struct gpu_stage *stages;
    struct gpu_planned_buffer *buffers;
    size_t stage_count;
    size_t buffer_count;
    size_t elements_read; /* of named and generated vectors, each once, as far as is known */
    uint16_t result_buffers[GPU_MAX_RESULTS]; /* for those that are vectors */
    uint16_t (*key_buffers)[GPU_MAX_KEYS];    /* for each grouping; NULL if no keys are wanted */
};

struct gpu_plan_options {
    const bool *is_on_host; /* for each name */
    bool stores;            /* the result stays on the device */
    bool wants_keys;
};

MUST_CHECK enum gpu_status gpu_plan_make(struct gpu_plan *plan, const struct gpu_graph *graph,
                                         struct gpu_plan_options options, struct gpu_error *error);
