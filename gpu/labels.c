#include "gpu/labels.h"

#include <stdlib.h>
#include <string.h>

const char *const GPU_COLUMN_KIND_NAMES[GPU_COLUMN_KINDS] = {"number", "time", "category"};

bool gpu_column_kind_parse(const char *name, enum gpu_column_kind *kind)
{
    for (*kind = 0; *kind < GPU_COLUMN_KINDS; ++*kind) {
        if (strcmp(name, GPU_COLUMN_KIND_NAMES[*kind]) == 0)
            return true;
    }
    return false;
}

struct gpu_labels *gpu_labels_create(size_t count, size_t text_bytes)
{
    struct gpu_labels *labels =
        malloc(sizeof *labels + (count + 1) * sizeof labels->offsets[0] + text_bytes);
    if (labels)
        *labels =
            (struct gpu_labels){1, NULL, count, text_bytes, (char *)(labels->offsets + count + 1)};
    return labels;
}

struct gpu_labels *gpu_labels_retain(struct gpu_labels *labels)
{
    if (labels)
        atomic_fetch_add(&labels->references, 1);
    return labels;
}

void gpu_labels_release(struct gpu_labels *labels)
{
    if (!labels || atomic_fetch_sub(&labels->references, 1) > 1)
        return;
    if (labels->account)
        atomic_fetch_sub(labels->account, gpu_labels_bytes(labels));
    free(labels);
}

bool gpu_labels_has_sound_offsets(const struct gpu_labels *labels)
{
    bool is_sound = labels->offsets[labels->count] == labels->text_bytes;
    for (size_t code = 0; code < labels->count && is_sound; code++)
        is_sound = labels->offsets[code] <= labels->offsets[code + 1];
    return is_sound;
}

bool gpu_labels_are_equal(const struct gpu_labels *left, const struct gpu_labels *right)
{
    return left->count == right->count && left->text_bytes == right->text_bytes &&
           memcmp(left->offsets, right->offsets, gpu_labels_bytes(left)) == 0;
}

int gpu_label_compare(struct gpu_label left, struct gpu_label right)
{
    int order = memcmp(left.text, right.text, size_min(left.bytes, right.bytes));
    return order ? order : (left.bytes > right.bytes) - (left.bytes < right.bytes);
}

size_t gpu_labels_count_below(const struct gpu_labels *labels, struct gpu_label label)
{
    size_t first = 0;
    for (size_t end = labels->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (gpu_label_compare(gpu_labels_at(labels, middle), label) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

int64_t gpu_labels_find(const struct gpu_labels *labels, struct gpu_label label)
{
    size_t code = label.text ? gpu_labels_count_below(labels, label) : labels->count;
    bool is_found =
        code < labels->count && gpu_label_compare(gpu_labels_at(labels, code), label) == 0;
    return is_found ? (int64_t)code : GPU_MISSING_CODE;
}
