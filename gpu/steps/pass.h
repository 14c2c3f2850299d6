/* One pass over vectors of one length. Most are sweeps: a list of steps that a back end takes for
 * each element. Each step leaves a value in the accumulator, and may also save it in a slot. */
#pragma once

#include "base/common.h"
#include "gpu/dtype.h"
#include "gpu/steps/routine.h"

enum {
    GPU_MAX_PLACES = 33,
    GPU_MAX_STEPS = 256,
    GPU_MAX_CONSTANTS = 190,
    GPU_MAX_SLOTS = 5,
    GPU_MAX_REDUCTIONS = 8,
    GPU_MAX_TALLIES = 16,
    GPU_MAX_FILTERS = 16,
    GPU_MAX_CHECK_STEPS = 32,
    GPU_NO_SLOT = 255,
    /* Slots, reductions and tallies share a block's 48 KiB. This is each thread's part. */
    GPU_THREAD_MEMORY_BYTES = 384,
    GPU_SLOT_BYTES = 64,
    GPU_LEAST_TALLY_BYTES = 96, /* for all of a pass's together */
    GPU_ALIGNMENT_BYTES = 16,
    /* A compaction finds its place in the output by runs of this many elements. */
    GPU_RUN_LENGTH = 256,
};

enum gpu_origin {
    GPU_FROM_NOWHERE,
    GPU_FROM_ACCUMULATOR,
    GPU_FROM_SLOT,
    GPU_FROM_PLACE, /* one that is aligned, and of a class as wide as the pass */
    GPU_FROM_CONSTANT
};

struct gpu_operand {
    uint8_t origin;
    uint8_t index;
};

/* Operands are of the class of `dtype`, and conditions are int32, unless this says otherwise. A
 * step that gives no value leaves `a` in the accumulator.
 *
 * where       a is the condition, and `extra` is the slot of the last argument.
 * a reduction `extra` is its number.
 * a source    `extra` is the first of its constants.
 * LOAD, STORE `extra` is a place of `dtype`.
 * GATHER      `extra` is a whole place of `dtype`. a is the index and b the length, both int64.
 * CONVERT     `extra` is a class, or float16 for a float32 that will be rounded again to 16 bits.
 * WITHIN      b is the low bound, and `extra` is the constant of the high one.
 * CHECK       `extra` is its number.
 * COUNT_RUNS  `extra` is a whole place of int64, with an element for each run.
 * COMPACT     b is the condition. `extra` is a whole place of `dtype`, and the next place has each
 *             run's offset in it. `save_slot` is its scratch memory.
 * ORDER, UNORDER  `extra` is set for descending order.
 * BIN, PAIR, DIGIT  `extra` is the first of their constants.
 * FILTER      `extra` is the constant of the low bound, and the next is the high one. Its number is
 *             b's index. Every row is in until the first, and only MASK and tallies heed them.
 * REFILTER    keeps the rows that passed some filters. b's index and `extra` have a bit for each,
 *             from the lowest.
 * MASK        `extra` is the constant.
 * RUN         `extra` is the constant of the length as int64, and the next is its reciprocal.
 * LOOKUP, SEARCH  `extra` is a whole place, and b its length. A miss gives -1.
 * a tally     a is the cell, and `dtype` that of b. `extra` is its number. */
struct gpu_step {
    uint8_t operation;
    uint8_t dtype;
    uint8_t save_slot;
    uint8_t extra;
    struct gpu_operand a;
    struct gpu_operand b;
};

/* A value of any class. */
union gpu_number {
    uint64_t bits; /* uint64's too */
    int64_t integer;
    double real;
    int32_t short_integer;
    float short_real;
};

/* What a reduction has seen of some elements. Zeroed, it has seen none. */
struct gpu_partial {
    union gpu_number value; /* in 64 bits; for std, the first element */
    double count;           /* exact for std, and for the others only zero or not */
    double mean_offset;     /* for std: the mean less `value`, and the squared distances from it */
    double squares;
};

/* What a sweep has found so far. */
struct gpu_findings {
    uint32_t failed_checks; /* a bit for each */
    struct gpu_partial totals[GPU_MAX_REDUCTIONS];
};

/* A table of 64-bit cells, which start at zero. A row whose cell is not in it is left out. */
struct gpu_tally {
    uint32_t cell_count;
    uint8_t place; /* a whole one */
    uint8_t operation;
};

/* The places of a pass that is a routine. All are whole. */
enum { GPU_ROUTINE_OUTPUT, GPU_ROUTINE_INPUT, GPU_ROUTINE_VECTOR };

struct gpu_pass {
    const struct gpu_step *steps;
    const union gpu_number *constants;
    uint16_t step_count;
    uint16_t constant_count;
    bool is_wide;       /* it has values of 64 bits */
    bool has_row_steps; /* of GPU_ROW_STEPS or GPU_CELL_STEPS */
    uint8_t place_count;
    uint8_t slot_count;
    uint8_t reduction_count;
    uint8_t check_count;
    uint8_t tally_count;
    uint8_t filter_count;
    /* Of an element in each place. It is 0 for a whole place, which is on the device, and which the
     * steps reach by indexes of their own. */
    uint8_t place_bytes[GPU_MAX_PLACES];
    const struct gpu_tally *tallies;
    const struct gpu_routine *routine; /* NULL for a sweep */
};

static inline size_t gpu_pass_value_bytes(const struct gpu_pass *pass)
{
    return pass->is_wide ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* The shared memory that each thread of a kernel needs, tallies aside. */
static inline size_t gpu_pass_thread_bytes(const struct gpu_pass *pass)
{
    return (size_t)pass->slot_count * GPU_SLOT_BYTES +
           pass->reduction_count * sizeof(struct gpu_partial) +
           pass->filter_count * sizeof(uint16_t);
}

/* Of one element, in additions. */
static inline unsigned gpu_pass_cost(const struct gpu_pass *pass)
{
    unsigned cost = pass->routine ? GPU_OPERATION_FACTS[pass->routine->operation].cost : 0;
    for (size_t number = 0; number < pass->step_count; number++)
        cost += GPU_OPERATION_FACTS[pass->steps[number].operation].cost;
    return cost;
}
