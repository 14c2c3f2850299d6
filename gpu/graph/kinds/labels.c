/* New sets of labels, and the tables that lead from one set's codes to another's. */
#include <stdlib.h>
#include <string.h>

#include "gpu/graph/analytics/analytics.h"
#include "gpu/graph/kinds/kinds.h"

static void count_host_bytes(struct gpu_builder *builder, size_t bytes)
{
    builder->host_bytes += bytes;
    if (builder->host_bytes > builder->options->host_limit_bytes)
        gpu_add_guard(builder,
                      (struct gpu_guard){
                          gpu_add_integer(builder, GPU_BOOL, false), GPU_REPLY_TOO_LARGE,
                          .message = "$f needs more memory for labels than max-memory allows."});
}

void *gpu_builder_take(struct gpu_builder *builder, size_t count, size_t item_bytes)
{
    count_host_bytes(builder, count * item_bytes);
    void *memory =
        builder->status ? NULL : base_arena_take(builder->graph->script->arena, count, item_bytes);
    if (!memory && !builder->status)
        builder->status = gpu_fail_allocation(builder->error);
    return memory;
}

uint32_t gpu_hold_labels(struct gpu_builder *builder, struct gpu_labels *labels)
{
    struct gpu_graph *graph = builder->graph;
    if (!labels)
        return 0;
    for (size_t index = 0; index < graph->label_set_count; index++) {
        if (graph->label_sets[index].labels == labels)
            return graph->label_sets[index].number;
    }
    /* Columns that shared their labels each get a copy when they are loaded from disk. */
    uint32_t first = 0;
    while (first < graph->label_set_count &&
           !gpu_labels_are_equal(graph->label_sets[first].labels, labels))
        first++;
    struct gpu_label_set *sets = base_arena_grow(graph->script->arena, graph->label_sets,
                                                 graph->label_set_count, sizeof *sets);
    if (!sets) {
        builder->status = gpu_fail_allocation(builder->error);
        return 0;
    }
    graph->label_sets = sets;
    sets[graph->label_set_count++] = (struct gpu_label_set){gpu_labels_retain(labels), first + 1};
    return first + 1;
}

/* Of distinct labels in their order. */
static struct gpu_labels *copy_labels(struct gpu_builder *builder, const struct gpu_label *sorted,
                                      size_t count)
{
    size_t text_bytes = 0;
    for (size_t code = 0; code < count; code++)
        text_bytes += sorted[code].bytes;
    count_host_bytes(builder, text_bytes + count * sizeof(uint64_t));
    struct gpu_labels *labels = builder->status ? NULL : gpu_labels_create(count, text_bytes);
    if (!labels) {
        builder->status = builder->status ? builder->status : gpu_fail_allocation(builder->error);
        return NULL;
    }
    labels->offsets[0] = 0;
    for (size_t code = 0; code < count; code++) {
        memcpy(labels->text + labels->offsets[code], sorted[code].text, sorted[code].bytes);
        labels->offsets[code + 1] = labels->offsets[code] + sorted[code].bytes;
    }
    bool is_held = gpu_hold_labels(builder, labels);
    gpu_labels_release(labels);
    return is_held ? labels : NULL;
}

static int compare_labels(const void *left, const void *right)
{
    return gpu_label_compare(*(const struct gpu_label *)left, *(const struct gpu_label *)right);
}

struct gpu_labels *gpu_make_labels(struct gpu_builder *builder, const struct gpu_label *items,
                                   size_t count, int32_t **codes)
{
    struct gpu_label *sorted = gpu_builder_take(builder, count + 1, sizeof *sorted);
    *codes = gpu_builder_take(builder, count + 1, sizeof **codes);
    if (!sorted || !*codes)
        return NULL;
    size_t present = 0;
    for (size_t index = 0; index < count; index++) {
        if (items[index].text)
            sorted[present++] = items[index];
    }
    qsort(sorted, present, sizeof *sorted, compare_labels);
    size_t distinct = 0;
    for (size_t index = 0; index < present; index++) {
        if (distinct == 0 || gpu_label_compare(sorted[distinct - 1], sorted[index]) != 0)
            sorted[distinct++] = sorted[index];
    }
    struct gpu_labels *labels = copy_labels(builder, sorted, distinct);
    for (size_t index = 0; labels && index < count; index++)
        (*codes)[index] = (int32_t)gpu_labels_find(labels, items[index]);
    return labels;
}

uint16_t gpu_add_list(struct gpu_builder *builder, const int32_t *numbers, size_t count)
{
    struct gpu_graph *graph = builder->graph;
    struct gpu_list *lists = builder->status ? NULL
                                             : base_arena_grow(graph->script->arena, graph->lists,
                                                               graph->list_count, sizeof *lists);
    if (!lists) {
        builder->status = builder->status ? builder->status : gpu_fail_allocation(builder->error);
        return 0;
    }
    graph->lists = lists;
    lists[graph->list_count] = (struct gpu_list){numbers, count};
    graph->longest_length = size_max(graph->longest_length, count);
    uint16_t name = (uint16_t)(graph->script->name_count + graph->list_count++);
    return gpu_add_node(builder,
                        (struct gpu_node){GPU_NAME, GPU_INT32, GPU_INT32, 0, name,
                                          .length = gpu_add_int64(builder, (int64_t)count)});
}

uint16_t gpu_add_recoding(struct gpu_builder *builder, const struct gpu_value *codes,
                          int32_t *table, size_t count)
{
    if (builder->status)
        return 0;
    size_t same = 0;
    while (same < count && table[same] == (int32_t)same)
        same++;
    const struct gpu_node *node = gpu_node_of(builder, codes->node);
    if (same == count)
        return codes->node;
    /* An index of -1 then finds it. */
    table[count] = GPU_MISSING_CODE;
    if (node->is_known) {
        gpu_int128 code = gpu_node_literal(node).integer;
        return gpu_add_integer(builder, GPU_INT32, table[code < 0 ? count : (size_t)code]);
    }
    struct gpu_value list =
        gpu_value_of_node(builder, gpu_add_list(builder, table, count + 1), GPU_INT32);
    return codes->is_vector ? gpu_add_finding(builder, GPU_LOOKUP, codes->node, list.node)
                            : gpu_build_index(builder, &list, codes).node;
}

struct gpu_value gpu_value_of_codes(struct gpu_builder *builder, uint16_t node,
                                    struct gpu_labels *labels)
{
    if (builder->status)
        return (struct gpu_value){0};
    enum gpu_dtype dtype = labels->count <= INT8_MAX    ? GPU_INT8
                           : labels->count <= INT16_MAX ? GPU_INT16
                                                        : GPU_INT32;
    struct gpu_value value = gpu_value_of_node(builder, gpu_add_cast(builder, node, dtype), dtype);
    value.kind = GPU_KIND_CATEGORY;
    value.labels = labels;
    return value;
}

/* Both are sorted, so one pass merges them. */
void gpu_categories_unify(struct gpu_builder *builder, struct gpu_value pair[2])
{
    if (builder->status || pair[0].labels == pair[1].labels)
        return;
    struct gpu_labels *sets[] = {pair[0].labels, pair[1].labels};
    int32_t *tables[2];
    for (size_t side = 0; side < 2; side++)
        tables[side] = gpu_builder_take(builder, sets[side]->count + 1, sizeof(int32_t));
    struct gpu_label *merged = malloc((sets[0]->count + sets[1]->count + 1) * sizeof *merged);
    if (!merged || !tables[0] || !tables[1]) {
        free(merged);
        builder->status = builder->status ? builder->status : gpu_fail_allocation(builder->error);
        return;
    }
    size_t count = 0;
    for (size_t left = 0, right = 0; left < sets[0]->count || right < sets[1]->count; count++) {
        int order = left == sets[0]->count    ? 1
                    : right == sets[1]->count ? -1
                                              : gpu_label_compare(gpu_labels_at(sets[0], left),
                                                                  gpu_labels_at(sets[1], right));
        merged[count] = order <= 0 ? gpu_labels_at(sets[0], left) : gpu_labels_at(sets[1], right);
        if (order <= 0)
            tables[0][left++] = (int32_t)count;
        if (order >= 0)
            tables[1][right++] = (int32_t)count;
    }

    struct gpu_labels *labels = count == sets[0]->count   ? sets[0]
                                : count == sets[1]->count ? sets[1]
                                                          : copy_labels(builder, merged, count);
    free(merged);
    for (size_t side = 0; side < 2; side++)
        pair[side] = gpu_value_of_codes(
            builder, gpu_add_recoding(builder, &pair[side], tables[side], sets[side]->count),
            labels);
}
