/* A job's expressions, from their text to their results: parse into `script`, bind each of its
 * names, plan, start, submit, and advance once more. One thread at a time. */
#pragma once

#include "gpu/graph/build.h"
#include "gpu/place.h"
#include "gpu/plan/plan.h"

/* Inputs of a program with a mask must be so aligned on the host. No segment then ends inside a
 * run. */
enum { GPU_RUN_ALIGNMENT_BYTES = GPU_RUN_LENGTH * sizeof(uint64_t) };

/* What a name stands for: a vector at `place`, or else the number in `meaning`. */
struct gpu_binding {
    struct gpu_meaning meaning;
    struct gpu_place place;
};

/* What a program's own vectors draw on. */
struct gpu_program_memory {
    struct gpu_heap *heap;
    struct gpu_pool *pool;
    size_t reply_limit_bytes; /* for the results on the host together */
    bool stores;              /* its results go to the heap instead */
    bool wants_keys;
};

struct gpu_program {
    struct base_arena arena;
    struct gpu_script script;
    struct gpu_plan plan;
    struct gpu_program_memory memory;
    struct gpu_meaning *meanings; /* for each name */
    struct gpu_place *buffers;    /* by the plan's numbers; it holds a reference to each vector */
    struct gpu_buffer *replies;   /* for each of the plan's own buffers */
    struct gpu_buffer lists;      /* the graph's */
    size_t reply_bytes;
    const size_t *table_rows; /* for count(); whoever binds a table's columns sets it */

    /* The stage in hand, with its scalars filled in. After the last, the pass is empty. */
    size_t stage;
    size_t length;
    struct gpu_pass pass;
    struct gpu_vector *scratch; /* of a routine */
    size_t turns_begun;
    struct gpu_findings findings;
    struct gpu_place places[GPU_MAX_PLACES];
    union gpu_number constants[GPU_MAX_CONSTANTS];
    struct gpu_tally tallies[GPU_MAX_TALLIES];
    struct gpu_routine routine;
    struct gpu_needs needs;

    struct gpu_graph graph;
    uint64_t scalars[GPU_MAX_RESULTS]; /* the elements of those results that are */
    max_align_t
        first_room[8 * KIB / sizeof(max_align_t)]; /* of the arena; enough for a short job */
};

/* What the elements of a grouped result stand for, along one of its dimensions. */
struct gpu_result_key {
    bool is_edges; /* of bins, and so one more than there are groups; or else their values */
    enum gpu_dtype dtype;
    size_t length;
    const void *data;                /* on the host */
    const struct gpu_labels *labels; /* that its elements are codes into, or NULL */
};

struct gpu_result {
    const char *name; /* "" for an expr that is a string */
    enum gpu_dtype dtype;
    bool is_scalar;
    size_t length;    /* 1 for a scalar, and 0 while it is not known */
    const void *data; /* its elements on the host, once the program has run */
    size_t key_count; /* once the program has run; 0 unless it is grouped */
    struct gpu_result_key keys[GPU_MAX_KEYS];
    struct gpu_labels *labels; /* of a category, or NULL */
};

/* NULL when out of memory. */
struct gpu_program *gpu_program_create(void);
void gpu_program_destroy(struct gpu_program *program);

/* Once the script is whole. Every name is then the number 0. */
MUST_CHECK enum gpu_status gpu_program_begin_binding(struct gpu_program *program,
                                                     struct gpu_error *error);

/* It takes over the reference to a vector. */
static inline void gpu_program_bind(struct gpu_program *program, size_t name,
                                    struct gpu_binding binding)
{
    program->meanings[name] = binding.meaning;
    program->buffers[name] = binding.place;
}

MUST_CHECK enum gpu_status gpu_program_plan(struct gpu_program *program,
                                            struct gpu_default_dtype defaults,
                                            struct gpu_program_memory memory,
                                            struct gpu_error *error);

/* Whether it has temporary or stored vectors, which tie it to its heap's device. */
bool gpu_program_uses_heap(const struct gpu_program *program);

/* Whether the first result has a known length, and the very last step stores it, in a sweep that
 * may be cut anywhere. It can then go over an input, since each element is read before it is
 * written, and no later stage can fail. */
bool gpu_program_ends_with_result(const struct gpu_program *program);

/* Before the start, for such a program. The result goes to the caller's buffer. */
void gpu_program_aim_result(struct gpu_program *program, const struct gpu_buffer *buffer);

/* Makes room for the results whose lengths are known, and takes the first stage in hand. */
MUST_CHECK enum gpu_status gpu_program_start(struct gpu_program *program, struct gpu_error *error);

/* Once the routine in hand has its `needs`. */
MUST_CHECK enum gpu_status gpu_program_reserve_scratch(struct gpu_program *program,
                                                       struct gpu_error *error);

/* Once the stage in hand has run. Takes in its findings, and takes the next in hand. A worker
 * leaves the last stage's findings to the submitter, whose cache has the graph. */
MUST_CHECK enum gpu_status gpu_program_advance(struct gpu_program *program,
                                               struct gpu_error *error);

static inline bool gpu_program_has_later_stage(const struct gpu_program *program)
{
    return program->stage + 1 < program->plan.stage_count;
}

/* The most elements that a stage, or a table that it clears and tallies in, can have. */
size_t gpu_program_stage_length(const struct gpu_program *program, size_t stage);

/* Of one of its elements, in additions. */
unsigned gpu_program_stage_cost(const struct gpu_program *program, size_t stage);

size_t gpu_program_result_count(const struct gpu_program *program);
bool gpu_program_knows_length(const struct gpu_program *program, size_t index);
struct gpu_result gpu_program_result(const struct gpu_program *program, size_t index);

/* Of a result that is a vector. The caller gets a reference, and any new labels count in the heap.
 */
MUST_CHECK enum gpu_status gpu_program_share_stored(struct gpu_program *program, size_t index,
                                                    struct gpu_vector **vector,
                                                    struct gpu_error *error);

/* It hands over the first result, which is a vector. */
struct gpu_buffer gpu_program_take_reply(struct gpu_program *program);

/* Lets go of every vector on the device. */
void gpu_program_release_vectors(struct gpu_program *program);
