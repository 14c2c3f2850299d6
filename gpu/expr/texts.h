/* A string, or a list of them, as a request writes it. */
#pragma once

#include "base/arena.h"
#include "gpu/labels.h"

struct gpu_texts {
    size_t count;
    bool is_list;
    bool are_numbers;         /* inputs such as "2.5", which are text only where text is wanted */
    struct gpu_label items[]; /* the text of a null is NULL */
};

/* Its items are null. NULL when out of memory. */
static inline struct gpu_texts *gpu_texts_create(struct base_arena *arena, size_t count,
                                                 bool is_list)
{
    struct gpu_texts *texts =
        base_arena_take(arena, 1, sizeof *texts + count * sizeof texts->items[0]);
    if (texts)
        *texts = (struct gpu_texts){count, is_list, false};
    return texts;
}
