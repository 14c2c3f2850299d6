/* Makes a write or a deletion take effect: in a catalog, and before that on the disk, if the old or
 * the new value is there. */
#pragma once

#include "api/exchange.h"

/* It starts zeroed. Its owner sets the first four members. */
struct api_change {
    struct gpu_catalog *catalog;
    const char *name;
    struct gpu_entry *entry; /* NULL for a deletion */
    uint64_t order;

    /* Copies of the request's, which other threads may not read. */
    char *if_match;
    char *if_none_match;

    bool is_decided;
    enum gpu_change outcome;
    /* The folders that a commit replaces. It holds a reference to each. */
    struct api_folder *old;
    struct api_folder *unreadable;
};

/* The connection's thread, before the others. */
MUST_CHECK enum api_status api_change_begin(struct api_change *change,
                                            struct api_exchange *exchange);
void api_change_fini(struct api_change *change);

/* Any thread. For an entry that is not saved. It leaves undecided a change that needs the disk. */
MUST_CHECK enum api_status api_change_try(struct api_change *change, struct api_exchange *exchange);

/* A thread that may touch the disk. */
MUST_CHECK enum api_status api_change_commit(struct api_change *change,
                                             struct api_exchange *exchange);

/* After a commit, on its thread. Removes the replaced files, unless a job still has their value. */
void api_change_remove_retired(struct api_change *change);

/* Any thread. For a name that its catalog lacks: fails if a damaged manifest is the cause. */
MUST_CHECK enum api_status api_change_check_unreadable(const struct api_service *service,
                                                       const struct gpu_catalog *catalog,
                                                       const char *name,
                                                       struct api_problem *problem);
