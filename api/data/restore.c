#include "api/data/restore.h"

#include <search.h>

#include "api/data/saved.h"
#include "api/data/survey.h"
#include "base/text.h"
#include "gpu/placement.h"

/* Manifests are read side by side, since a cold disk answers many reads as fast as one. */
enum { BATCH_VALUES = 256 };

struct shared_file {
    ino_t inode;
    struct gpu_vector *vector; /* the first that has it; it holds a reference */
};

struct restorer {
    struct api_data *data;
    struct api_replaced_folders *replaced;
    struct gpu_error *error;
    void *shared_files; /* a tree of tsearch's */
    struct dirent *const *batch;
    struct api_found_value values[BATCH_VALUES];
};

static struct gpu_heap *choose_heap(const struct gpu_engine *engine, const char *uuid)
{
    int device = 0;
    struct gpu_error unused;
    bool is_there = uuid[0] && !gpu_engine_find_device(engine, uuid, &device, &unused);
    return gpu_engine_heap(engine, is_there ? device : engine->options.default_device);
}

static int compare_inodes(const void *left, const void *right)
{
    ino_t first = ((const struct shared_file *)left)->inode;
    ino_t second = ((const struct shared_file *)right)->inode;
    return (first > second) - (first < second);
}

static void free_shared_file(void *file)
{
    gpu_vector_release(((struct shared_file *)file)->vector);
    free(file);
}

/* A tool that joins equal files may have linked ones that mean different things. */
static bool means_the_same(const struct gpu_vector *left, const struct gpu_vector *right)
{
    const struct api_saved *saved = api_saved_of(&left->entry);
    return left->heap == right->heap && left->dtype == right->dtype && left->kind == right->kind &&
           left->is_condition == right->is_condition && left->length == right->length &&
           memcmp(saved->crcs, api_saved_of(&right->entry)->crcs, sizeof saved->crcs) == 0;
}

/* An earlier vector with the same files, or NULL. */
static const struct gpu_vector *find_sharer(struct restorer *restorer, ino_t inode,
                                            struct gpu_vector *vector)
{
    struct shared_file *file = inode ? malloc(sizeof *file) : NULL;
    if (!file)
        return NULL;
    *file = (struct shared_file){inode, gpu_vector_retain(vector)};
    struct shared_file **found = tsearch(file, &restorer->shared_files, compare_inodes);
    if (found && *found == file)
        return NULL;
    free_shared_file(file);
    return found && means_the_same(vector, (*found)->vector) ? (*found)->vector : NULL;
}

/* NULL when out of memory, as with the next. */
static struct gpu_vector *restore_vector(struct restorer *restorer, struct api_folder *folder,
                                         const struct api_found_value *value, size_t index,
                                         struct gpu_heap *heap)
{
    struct gpu_labels labels;
    struct gpu_vector like = api_found_value_column(value, index, &labels);
    like.heap = heap;
    struct gpu_vector *vector = api_saved_create_vector(folder, index, &like);
    if (!vector)
        return NULL;
    struct api_saved *saved = api_saved_of(&vector->entry);
    memcpy(saved->crcs, value->manifest.columns[index].crcs, sizeof saved->crcs);
    api_saved_set_damaged(saved, value->columns[index].is_damaged);
    api_saved_restore(vector, find_sharer(restorer, value->columns[index].shared_inode, vector));
    return vector;
}

static struct gpu_table *restore_table(struct restorer *restorer, struct api_folder *folder,
                                       const struct api_found_value *value, struct gpu_heap *heap)
{
    const struct api_manifest *manifest = &value->manifest;
    struct gpu_table *table = gpu_table_create(heap, manifest->rows, manifest->column_count);
    bool is_whole = table && api_saved_attach_table(folder, table);
    for (size_t index = 0; index < manifest->column_count && is_whole; index++) {
        const struct api_manifest_column *column = &manifest->columns[index];
        table->columns[index] =
            (struct gpu_column){strdup(column->name),
                                restore_vector(restorer, folder, value, index, heap),
                                true,
                                column->missing,
                                column->extremes_dtype,
                                {column->extremes[0], column->extremes[1]}};
        is_whole = table->columns[index].name && table->columns[index].vector;
    }
    for (size_t index = 0; index < manifest->warning_count && is_whole; index++)
        is_whole = gpu_table_add_warning(table, manifest->warnings[index]);
    if (is_whole && gpu_table_index_names(table))
        return table;
    gpu_table_release(table);
    return NULL;
}

static bool is_always_allowed(void *context, const struct gpu_entry *old)
{
    (void)context;
    (void)old;
    return true;
}

static bool note_replaced(void *context, struct gpu_entry *entry)
{
    struct api_folder *folder = entry ? api_folder_retain(api_saved_of(entry)->folder) : NULL;
    if (folder)
        LIST_INSERT_HEAD(((struct restorer *)context)->replaced, folder, link);
    return true;
}

static enum gpu_status restore_entry(struct restorer *restorer, struct api_folder *folder,
                                     const struct api_found_value *value)
{
    const struct api_manifest *manifest = &value->manifest;
    struct gpu_engine *engine = restorer->data->service->engine;
    struct gpu_heap *heap = choose_heap(engine, manifest->device_uuid);
    bool is_table = manifest->type == &GPU_TABLE_TYPE;
    struct gpu_entry *entry =
        is_table ? (struct gpu_entry *)restore_table(restorer, folder, value, heap)
                 : (struct gpu_entry *)restore_vector(restorer, folder, value, 0, heap);
    if (!entry)
        return gpu_fail_allocation(restorer->error);
    folder->manifest_bytes = value->manifest_bytes;
    restorer->data->used_bytes += folder->manifest_bytes;
    entry->instance = manifest->instance;
    enum gpu_change change = GPU_CREATED;
    enum gpu_status status =
        gpu_catalog_write(is_table ? engine->tables : engine->catalog,
                          &(struct gpu_write){manifest->name, entry, manifest->order,
                                              is_always_allowed, note_replaced, restorer},
                          &change, restorer->error);
    if (change == GPU_OVERTAKEN)
        note_replaced(restorer, entry);
    manifest->type->release(entry, false);
    return status;
}

static enum gpu_status restore_value(struct restorer *restorer, const char *name,
                                     const struct api_found_value *value)
{
    struct api_data *data = restorer->data;
    if (value->status == API_MANIFEST_TOO_NEW)
        return gpu_fail(restorer->error, GPU_FAILED,
                        "A newer gpuserve wrote %s in it. Upgrade, or use another folder.", name);
    struct api_folder *folder =
        value->status == API_MANIFEST_NO_MEMORY ? NULL : api_folder_create(data, name);
    if (!folder)
        return gpu_fail_allocation(restorer->error);
    if (value->damage[0])
        api_data_note_damage(data, value->damage);
    if (value->status == API_MANIFEST_DAMAGED) {
        LIST_INSERT_HEAD(&data->unreadable, folder, link);
        data->damaged_count++;
        return GPU_OK;
    }
    enum gpu_status status = restore_entry(restorer, folder, value);
    api_folder_release(folder);
    return status;
}

static void read_value(void *context, size_t index)
{
    struct restorer *restorer = context;
    const char *name = restorer->batch[index]->d_name;
    if (api_layout_read_order(name))
        api_found_value_init(&restorer->values[index], restorer->data->fd, name);
}

/* New writes come after all that is there, and new folders take no name that is in use. */
static void pass_numbers(struct api_data *data, struct dirent *const *entries, size_t count)
{
    _Atomic uint64_t *last_order = &data->service->engine->last_write_order;
    for (size_t index = 0; index < count; index++) {
        const char *name = entries[index]->d_name;
        *last_order = size_max(*last_order, api_layout_read_order(name));
        data->last_folder_number =
            size_max(data->last_folder_number, api_layout_read_unfinished(name));
    }
}

bool api_data_restore(struct api_data *data, struct dirent *const *entries, size_t count,
                      struct api_replaced_folders *replaced, struct gpu_error *error)
{
    struct restorer restorer = {data, replaced, .error = error};
    enum gpu_status status = GPU_OK;
    pass_numbers(data, entries, count);
    for (size_t first = 0; first < count && !status; first += BATCH_VALUES) {
        size_t batch_count = size_min(BATCH_VALUES, count - first);
        restorer.batch = entries + first;
        base_task_runner_share(data->helpers, (struct base_task){.run = read_value,
                                                                 .context = &restorer,
                                                                 .subtask_count = batch_count});
        for (size_t index = 0; index < batch_count; index++) {
            const char *name = restorer.batch[index]->d_name;
            if (!api_layout_read_order(name))
                continue;
            status = status ? status : restore_value(&restorer, name, &restorer.values[index]);
            api_found_value_fini(&restorer.values[index]);
        }
    }
    tdestroy(restorer.shared_files, free_shared_file);
    return !status;
}
