/* The vectors that one job reads, and their table. Until the job ends, the temporary ones do not
 * expire, and the saved ones stay on the device. Whichever thread has the job. */
#pragma once

#include "api/exchange.h"

struct api_use {
    struct gpu_vector *vector; /* it holds a reference, as the next does */
    struct gpu_vector *loaded; /* for a saved one, or NULL */
    bool is_column;
    bool must_read; /* this job is the one that fills `loaded` */
};

/* It starts zeroed. */
struct api_uses {
    struct api_use *items;
    size_t count;
    size_t saved_count;
    bool is_pinned; /* every saved one is loaded, and stays so */
};

/* Takes no memory for a vector that is neither saved nor temporary. */
MUST_CHECK enum api_status api_uses_add(struct api_uses *uses, struct gpu_vector *vector,
                                        bool is_column, struct api_problem *problem);

/* After the last is added. Keeps them on the device if all are there. Otherwise it keeps none, so
 * that two jobs never wait for each other's room. */
void api_uses_pin(struct api_uses *uses);

/* Whether gpu_vector_loaded gives each of them. */
static inline bool api_uses_are_loaded(const struct api_uses *uses)
{
    return uses->is_pinned || uses->saved_count == 0;
}

void api_uses_unpin(struct api_uses *uses);

/* It is then zeroed again. */
void api_uses_end(struct api_uses *uses);
