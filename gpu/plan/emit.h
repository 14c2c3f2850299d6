/* Turns sinks, and the vector nodes under them, into the steps of one sweep. For plan.c alone. */
#pragma once

#include "gpu/plan/plan.h"

/* A step that a sweep exists for: a reduction, a tally, STORE, CHECK, COUNT_RUNS or COMPACT. Or
 * else a routine, which is a stage of its own. */
struct gpu_sink {
    uint8_t operation;
    uint8_t dtype;
    uint8_t operand_count;
    uint16_t operands[2];
    uint16_t round;  /* it waits for the sinks of earlier ones */
    uint16_t target; /* the guard of a CHECK, or the buffer that it writes */
    uint16_t node;   /* that it works out or puts in memory; or GPU_ABSENT */
    uint16_t filter; /* of a tally */
};

/* What planning keeps for each node. */
struct gpu_node_notes {
    uint16_t buffer; /* that holds it after the stages so far, or GPU_ABSENT */
    uint16_t round;  /* from which a sweep can use it */
    uint16_t weight; /* the nodes under it, counted as a tree */
    bool is_needed;
    bool is_indexed; /* so it must be whole in the device's memory */
    bool feeds_rows; /* a sweep over the job's main rows waits for it */

    /* The emitter's own. */
    uint8_t slot;
    uint8_t slots_needed;
    uint16_t uses;
    size_t survey;
};

/* Which values stay in slots for their later uses. The others are loaded or worked out again. */
enum gpu_keeping { GPU_KEEP_ALL, GPU_KEEP_COMPUTED, GPU_KEEP_NONE };

struct gpu_emitter {
    const struct gpu_graph *graph;
    struct gpu_node_notes *notes;

    /* The last sweep that was tried, whether it fitted or not. Its pass points nowhere. */
    struct gpu_stage stage;
    struct gpu_step steps[GPU_MAX_STEPS];
    uint16_t constants[GPU_MAX_CONSTANTS];

    /* Its own. */
    size_t survey;
    size_t surveyed_count;
    enum gpu_keeping keeping;
    bool overflows;
    uint16_t held; /* the node in the accumulator */
    uint16_t filters[GPU_MAX_FILTERS];
    unsigned known_filters; /* a bit for each, as has the next */
    unsigned filters_in_force;
    uint16_t slot_nodes[GPU_MAX_SLOTS];
    uint16_t slot_pins[GPU_MAX_SLOTS];
};

/* False if they do not fit in one sweep. The sinks' operands have one length. */
bool gpu_emit(struct gpu_emitter *emitter, const struct gpu_sink *sinks, size_t count);

/* How many of a vector node's first arguments its step takes as operands. It is 0 for one that is
 * read from memory or generated. */
size_t gpu_emit_count_operands(const struct gpu_emitter *emitter, uint16_t number);
