/* The names of the resident vectors, or of the tables, over all devices, and the order of the
 * writes to them. Any thread. */
#pragma once

#include "gpu/vectors/entry.h"

enum { GPU_MAX_ENTRIES = 65536 };

struct gpu_catalog;

/* A test of a name's present version, which is 0 if it has no entry. It runs under the catalog's
 * lock, so nothing comes between the test and the change. */
struct gpu_condition {
    bool (*holds)(const void *context, uint64_t version);
    const void *context;
};

enum gpu_change {
    GPU_CREATED,
    GPU_REPLACED,
    GPU_REMOVED,
    /* With these, nothing has changed. */
    GPU_NOT_FOUND,
    GPU_CONDITION_FAILED,
    GPU_OVERTAKEN, /* a later write to the name, or its removal, took effect first */
};

/* Catalogs that share `last_order`, which outlives them, can use each other's orders. */
struct gpu_catalog *gpu_catalog_create(const struct gpu_entry_type *type,
                                       _Atomic uint64_t *last_order);
void gpu_catalog_destroy(struct gpu_catalog *catalog);

/* The caller releases the entry. NULL if there is none. */
struct gpu_entry *gpu_catalog_find(struct gpu_catalog *catalog, const char *name);

/* 0 if there is none. */
uint64_t gpu_catalog_version(struct gpu_catalog *catalog, const char *name);

/* Gives a write its place among all writes, before its entry is ready. */
uint64_t gpu_catalog_take_order(struct gpu_catalog *catalog);

/* Takes a reference of its own, and drops that of any entry that had the name. */
MUST_CHECK enum gpu_status gpu_catalog_put(struct gpu_catalog *catalog, const char *name,
                                           struct gpu_entry *entry, uint64_t order,
                                           struct gpu_condition condition, enum gpu_change *change,
                                           struct gpu_error *error);

/* It comes after every write that has taken its order, even if the name has no entry yet. */
MUST_CHECK enum gpu_change gpu_catalog_remove(struct gpu_catalog *catalog, const char *name,
                                              struct gpu_condition condition);

const char *gpu_catalog_noun(const struct gpu_catalog *catalog);
size_t gpu_catalog_count(const struct gpu_catalog *catalog);

/* Visits, in the order of names and under the lock, up to `most` of the entries whose names start
 * with `prefix` and come after `after`. Returns how many. `visit` may be NULL. */
size_t gpu_catalog_list(struct gpu_catalog *catalog, const char *prefix, const char *after,
                        size_t most, void (*visit)(void *context, size_t index, struct gpu_entry *),
                        void *context);
