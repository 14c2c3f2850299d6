/* What a vector and a table have in common, so that a catalog can hold either. */
#pragma once

#include <stdatomic.h>

#include "gpu/expr/script.h"

struct gpu_entry {
    /* Set by the catalog, and constant from then on. */
    char name[GPU_MAX_NAME_BYTES + 1];
    uint64_t version; /* the order of the write that made it; never 0 */

    atomic_size_t references;
};

struct gpu_entry_type {
    const char *noun;
    /* Drops a reference. The memory of one that is deleted goes back to the system at once. */
    void (*release)(struct gpu_entry *entry, bool is_deleted);
};
