/* The file that says what a value's folder holds. Any thread; none of these touches the disk. */
#pragma once

#include "api/data/layout.h"
#include "gpu/vectors/table.h"

struct api_manifest_column {
    const char *name; /* "" for a vector */
    enum gpu_column_kind kind;
    enum gpu_dtype dtype;
    bool is_condition;
    size_t label_count; /* of a category, as is the next */
    size_t label_bytes;
    uint32_t crcs[API_COLUMN_FILES];

    /* Of a table's column, as in struct gpu_column. */
    size_t missing;
    enum gpu_dtype extremes_dtype;
    uint64_t extremes[2];
};

struct api_manifest {
    const struct gpu_entry_type *type;
    const char *name;
    uint64_t instance; /* with the next, it makes the ETag */
    uint64_t order;
    const char *device_uuid; /* "" for the CPU */
    size_t rows;
    struct api_manifest_column *columns; /* owned */
    size_t column_count;
    const char **warnings; /* the list is owned */
    size_t warning_count;
    struct json_t *texts; /* that own the strings of one that was read */
};

enum api_manifest_status {
    API_MANIFEST_OK,
    API_MANIFEST_DAMAGED,
    API_MANIFEST_TOO_NEW,
    API_MANIFEST_NO_MEMORY,
};

/* Makes the two lists, for the counts that are set. False when out of memory. */
MUST_CHECK bool api_manifest_allocate(struct api_manifest *manifest);
void api_manifest_fini(struct api_manifest *manifest);

/* The caller frees the text, which is NULL when out of memory. */
char *api_manifest_print(const struct api_manifest *manifest);

/* Even after a failure, it needs its _fini. */
MUST_CHECK enum api_manifest_status api_manifest_read(struct api_manifest *manifest,
                                                      const char *text, size_t bytes);
