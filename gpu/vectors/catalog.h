/* The names of the resident vectors, or of the tables, over all devices, and the order of the
 * writes to them. Any thread. */
#pragma once

#include "gpu/vectors/entry.h"

enum { GPU_MAX_ENTRIES = 65536 };

struct gpu_catalog;

/* A change to one name. */
struct gpu_write {
    const char *name;
    struct gpu_entry *entry; /* the catalog takes a reference of its own; NULL removes the name */
    uint64_t order;
    /* Both get the name's present entry, or NULL. Nothing comes between them and the change. The
     * first runs under the catalog's lock. */
    bool (*is_allowed)(void *context, const struct gpu_entry *old);
    /* Optional. It changes the disk, while readers still find `old`. Only one at a time may run. */
    bool (*commit)(void *context, struct gpu_entry *old);
    void *context;
};

enum gpu_change {
    GPU_CREATED,
    GPU_REPLACED,
    GPU_REMOVED,
    /* With these, nothing has changed. */
    GPU_NOT_FOUND,
    GPU_CONDITION_FAILED,
    GPU_OVERTAKEN,    /* a later write to the name, or its removal, took effect first */
    GPU_NEEDS_COMMIT, /* it has no `commit`, and the name is on disk or on its way there */
    GPU_COMMIT_FAILED,
};

/* Catalogs that share `last_order`, which outlives them, can use each other's orders. */
struct gpu_catalog *gpu_catalog_create(const struct gpu_entry_type *type,
                                       _Atomic uint64_t *last_order);
void gpu_catalog_destroy(struct gpu_catalog *catalog);

/* Once no other thread uses it. Releases every entry, without deleting any. */
void gpu_catalog_clear(struct gpu_catalog *catalog);

/* The caller releases the entry. NULL if there is none. */
struct gpu_entry *gpu_catalog_find(struct gpu_catalog *catalog, const char *name);

/* Accepts NULL. */
void gpu_catalog_release(const struct gpu_catalog *catalog, struct gpu_entry *entry);

/* Gives a write its place among all writes, before its entry is ready. */
uint64_t gpu_catalog_take_order(struct gpu_catalog *catalog);

/* A removal stops every earlier write, even if the name has no entry yet. */
MUST_CHECK enum gpu_status gpu_catalog_write(struct gpu_catalog *catalog,
                                             const struct gpu_write *write, enum gpu_change *change,
                                             struct gpu_error *error);

/* Removes the temporary entries that have been idle for their time to live. */
void gpu_catalog_expire(struct gpu_catalog *catalog, int64_t now_ns);

const char *gpu_catalog_noun(const struct gpu_catalog *catalog);
size_t gpu_catalog_count(const struct gpu_catalog *catalog);

/* Visits, in the order of names and under the lock, up to `most` of the entries whose names start
 * with `prefix` and come after `after`. Returns how many. `visit` may be NULL. */
size_t gpu_catalog_list(struct gpu_catalog *catalog, const char *prefix, const char *after,
                        size_t most, void (*visit)(void *context, size_t index, struct gpu_entry *),
                        void *context);
