/* Writes a new value into an unfinished folder, from which api/data/change.h makes it take effect.
 * The threads of the writers. */
#pragma once

#include "api/data/saved.h"

/* A column on its way to the disk. */
struct api_draft {
    struct gpu_vector *loaded;
    struct gpu_vector *saved; /* owned; it has reserved its bytes */
    size_t written_bytes;     /* of the elements */
};

struct api_save {
    struct api_data *data;
    const char *name;
    uint64_t order;
    const _Atomic enum base_demand *demand;
    struct api_problem *problem;
    /* That of a draft that has begun, or else made by the save. Even after a failure, the caller
     * releases it. */
    struct api_folder *folder;
};

/* Writes the elements up to byte `end`, which is aligned unless it is the last. */
MUST_CHECK enum api_status api_draft_write(struct api_draft *draft, size_t end,
                                           const _Atomic enum base_demand *demand,
                                           struct api_problem *problem);

/* Replaces the caller's reference with one to a saved vector. It takes over `begun`, which may be
 * zeroed. */
MUST_CHECK enum api_status api_save_vector(struct api_save *save, struct gpu_vector **vector,
                                           struct api_draft begun);

/* Does the same for each column of a table that has its summary, and is not yet shared. */
MUST_CHECK enum api_status api_save_table(struct api_save *save, struct gpu_table *table);
