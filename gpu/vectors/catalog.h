/* The names of the resident vectors, over all devices. Any thread. */
#pragma once

#include "gpu/expr/expression.h"
#include "gpu/vectors/heap.h"

enum { GPU_MAX_VECTORS = 65536 };

struct gpu_catalog;

struct gpu_listed_vector {
    char name[GPU_MAX_NAME_BYTES + 1];
    enum gpu_dtype dtype;
    size_t length;
    int device;
};

struct gpu_catalog *gpu_catalog_create(void);
void gpu_catalog_destroy(struct gpu_catalog *catalog);

/* The caller releases the vector. NULL if there is none. */
struct gpu_vector *gpu_catalog_find(struct gpu_catalog *catalog, const char *name);

/* Takes a reference of its own, and drops that of any vector that had the name. */
MUST_CHECK enum gpu_status gpu_catalog_put(struct gpu_catalog *catalog, const char *name,
                                           struct gpu_vector *vector, bool *replaced,
                                           struct gpu_error *error);

/* False if there is none. */
bool gpu_catalog_remove(struct gpu_catalog *catalog, const char *name);

size_t gpu_catalog_count(const struct gpu_catalog *catalog);

/* In order of name. The caller frees the list, which is NULL when out of memory. */
struct gpu_listed_vector *gpu_catalog_list(struct gpu_catalog *catalog, size_t *count);
