/* What a vector and a table have in common, so that a catalog can hold either. */
#pragma once

#include <stdatomic.h>

#include "gpu/expr/script.h"

/* The part on disk of an entry that outlasts a restart. Whoever keeps the disk embeds this. */
struct gpu_saved {
    /* Any thread, as the entry is freed. It does not wait for the disk. */
    void (*release)(struct gpu_saved *saved, bool is_deleted);
    struct gpu_cache_slot *slot; /* for a vector's elements; NULL for a table */
    atomic_bool is_damaged;      /* when it was last looked at */
};

struct gpu_entry {
    /* Set by the catalog, and constant from then on. */
    char name[GPU_MAX_NAME_BYTES + 1];
    uint64_t version; /* the order of the write that made it; never 0 */

    /* Set before it is shared. */
    uint64_t instance;       /* of the daemon that wrote it */
    struct gpu_saved *saved; /* owned, or NULL */
    int64_t ttl_ns;          /* 0 unless it is temporary */

    atomic_size_t references;
    atomic_size_t users; /* counted only if it is temporary, as is the next */
    _Atomic int64_t last_used_ns;
};

struct gpu_entry_type {
    const char *noun;
    /* Drops a reference. The memory of one that is deleted goes back to the system at once. */
    void (*release)(struct gpu_entry *entry, bool is_deleted);
};

/* Any thread. A temporary entry does not expire between these two. */
static inline void gpu_entry_begin_use(struct gpu_entry *entry)
{
    if (entry->ttl_ns)
        atomic_fetch_add(&entry->users, 1);
}

static inline void gpu_entry_end_use(struct gpu_entry *entry)
{
    if (!entry->ttl_ns)
        return;
    atomic_store(&entry->last_used_ns, clock_now_ns());
    atomic_fetch_sub(&entry->users, 1);
}
