/* What a vector's numbers stand for, and the labels of a category. Labels are filled by whoever
 * creates them, and never change once they are shared. Any thread. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/common.h"

enum gpu_column_kind {
    GPU_KIND_NUMBER,
    GPU_KIND_TIME,     /* float64 seconds since 1970, in UTC */
    GPU_KIND_CATEGORY, /* int8, int16 or int32 codes into labels */
    GPU_COLUMN_KINDS,
};

enum { GPU_MISSING_CODE = -1 };

extern const char *const GPU_COLUMN_KIND_NAMES[GPU_COLUMN_KINDS];

bool gpu_column_kind_parse(const char *name, enum gpu_column_kind *kind);

/* UTF-8 with no NUL at its end, and perhaps some inside. */
struct gpu_label {
    const char *text;
    size_t bytes;
};

/* They are distinct, and sorted by code point. */
struct gpu_labels {
    atomic_size_t references;
    atomic_size_t *account; /* of the heap that counts their bytes, or NULL */
    size_t count;
    size_t text_bytes;
    char *text;         /* right after the offsets */
    uint64_t offsets[]; /* count + 1 of them, into `text` */
};

/* The caller holds the one reference, and fills `offsets` and `text`. NULL when out of memory. */
struct gpu_labels *gpu_labels_create(size_t count, size_t text_bytes);

/* Both accept NULL. */
struct gpu_labels *gpu_labels_retain(struct gpu_labels *labels);
void gpu_labels_release(struct gpu_labels *labels);

/* Of the offsets and the text together. */
static inline size_t gpu_labels_bytes(const struct gpu_labels *labels)
{
    return labels ? (labels->count + 1) * sizeof labels->offsets[0] + labels->text_bytes : 0;
}

static inline struct gpu_label gpu_labels_at(const struct gpu_labels *labels, size_t code)
{
    return (struct gpu_label){labels->text + labels->offsets[code],
                              labels->offsets[code + 1] - labels->offsets[code]};
}

/* For labels from a file: whether each lies within the text. */
bool gpu_labels_has_sound_offsets(const struct gpu_labels *labels);

bool gpu_labels_are_equal(const struct gpu_labels *left, const struct gpu_labels *right);

/* By code point, with a result as strcmp's. */
int gpu_label_compare(struct gpu_label left, struct gpu_label right);

size_t gpu_labels_count_below(const struct gpu_labels *labels, struct gpu_label label);

/* Its code, or GPU_MISSING_CODE, which a NULL text has too. */
int64_t gpu_labels_find(const struct gpu_labels *labels, struct gpu_label label);
