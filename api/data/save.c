#include "api/data/save.h"

#include <libdeflate.h>
#include <string.h>

#include "api/data/manifest.h"
#include "api/transfer.h"
#include "base/file.h"

static int begin_file(const struct gpu_vector *vector, enum api_column_file file)
{
    struct api_saved *saved = api_saved_of(&vector->entry);
    char header[API_NPY_HEADER_BYTES];
    api_layout_write_header(vector, file, header);
    saved->crcs[file] = libdeflate_crc32(0, header, API_COLUMN_HEADER_BYTES);
    int error = api_folder_begin_file(saved->folder, api_layout_file(saved->column, file).text);
    return error ? error
                 : base_file_write(saved->folder->open_fd, 0, header, API_COLUMN_HEADER_BYTES);
}

enum api_status api_draft_write(struct api_draft *draft, size_t end,
                                const _Atomic enum base_demand *demand, struct api_problem *problem)
{
    struct api_saved *saved = api_saved_of(&draft->saved->entry);
    struct api_folder *folder = saved->folder;
    int error = folder->open_fd < 0 ? begin_file(draft->saved, API_ELEMENTS_FILE) : 0;
    if (error)
        return api_data_check_write(error, problem);
    struct api_transfer transfer = {folder->data->service, folder->data->helpers, demand,
                                    .problem = problem};
    enum api_status status = api_transfer_init(&transfer, end - draft->written_bytes);
    if (!status)
        status =
            api_transfer_fetch(&transfer, draft->loaded, draft->written_bytes, end,
                               (struct api_elements_file){folder->open_fd, API_COLUMN_HEADER_BYTES,
                                                          &saved->crcs[API_ELEMENTS_FILE]});
    status = api_transfer_fini(&transfer, status);
    draft->written_bytes = end;
    return transfer.file_error ? api_data_check_write(transfer.file_error, problem) : status;
}

static enum api_status write_file(const struct api_save *save, struct api_draft *draft,
                                  enum api_column_file file)
{
    struct api_saved *saved = api_saved_of(&draft->saved->entry);
    size_t bytes = api_layout_array_bytes(draft->saved, file);
    if (file == API_ELEMENTS_FILE) {
        enum api_status status =
            saved->content->counted_bytes ? API_OK : api_saved_reserve(draft->saved, save->problem);
        return status ? status : api_draft_write(draft, bytes, save->demand, save->problem);
    }
    const void *array = api_layout_label_array(draft->loaded->labels, file);
    int error = begin_file(draft->saved, file);
    saved->crcs[file] = libdeflate_crc32(saved->crcs[file], array, bytes);
    if (!error)
        error = base_file_write(save->folder->open_fd, API_COLUMN_HEADER_BYTES, array, bytes);
    return api_data_check_write(error, save->problem);
}

/* Some file systems have no hard links, and the others limit their number. */
static bool link_file(struct api_saved *saved, const struct api_saved_source *source,
                      enum api_column_file file)
{
    if (!source->folder ||
        api_folder_link_file(saved->folder, api_layout_file(saved->column, file).text,
                             source->folder, api_layout_file(source->column, file).text))
        return false;
    saved->crcs[file] = source->crcs[file];
    return true;
}

static enum api_status save_column(const struct api_save *save, size_t column,
                                   struct gpu_vector **vector, struct api_draft draft)
{
    draft.loaded = *vector;
    if (!draft.saved)
        draft.saved = api_saved_create_vector(save->folder, column, draft.loaded);
    if (!draft.saved)
        return api_fail_allocation(save->problem);
    struct api_saved_source source = api_saved_find_source(save->data, draft.loaded);
    enum api_status status = API_OK;
    for (enum api_column_file file = 0; file < api_layout_file_count(draft.saved) && !status;
         file++) {
        if (!link_file(api_saved_of(&draft.saved->entry), &source, file))
            status = write_file(save, &draft, file);
        if (!status)
            status = api_data_check_write(api_folder_end_file(save->folder), save->problem);
    }
    api_folder_release_and_wait(source.folder);
    if (!status) {
        api_saved_finish(draft.saved, draft.loaded);
        *vector = draft.saved;
    }
    gpu_vector_release(status ? draft.saved : draft.loaded);
    return status;
}

static struct api_manifest_column describe_column(const struct gpu_column *column)
{
    const struct gpu_vector *vector = column->vector;
    struct api_manifest_column described = {column->name,
                                            vector->kind,
                                            vector->dtype,
                                            vector->is_condition,
                                            vector->labels ? vector->labels->count : 0,
                                            vector->labels ? vector->labels->text_bytes : 0,
                                            .missing = column->missing,
                                            .extremes_dtype = column->extremes_dtype};
    memcpy(described.crcs, api_saved_of(&vector->entry)->crcs, sizeof described.crcs);
    memcpy(described.extremes, column->extremes, sizeof described.extremes);
    return described;
}

/* `table` is NULL for a vector, which is then the one column. */
static char *print_manifest(const struct api_save *save, const struct gpu_table *table,
                            const struct gpu_column *columns)
{
    const struct api_service *service = save->data->service;
    const struct gpu_engine *engine = service->engine;
    const struct gpu_vector *first = columns[0].vector;
    struct api_manifest manifest = {
        table ? &GPU_TABLE_TYPE : &GPU_VECTOR_TYPE,
        save->name,
        service->instance,
        save->order,
        gpu_engine_is_cpu(engine) ? ""
                                  : engine->options.inventory->devices[first->heap->device].uuid,
        first->length,
        .column_count = table ? table->column_count : 1,
        .warning_count = table ? table->warning_count : 0};
    char *text = NULL;
    if (api_manifest_allocate(&manifest)) {
        for (size_t index = 0; index < manifest.column_count; index++)
            manifest.columns[index] = describe_column(&columns[index]);
        for (size_t index = 0; table && index < manifest.warning_count; index++)
            manifest.warnings[index] = table->warnings[index];
        text = api_manifest_print(&manifest);
    }
    save->folder->finished_name = api_layout_folder(manifest.type->noun, save->name, save->order);
    api_manifest_fini(&manifest);
    return text;
}

/* Takes over `text`. After this, the whole folder is on the disk. */
static enum api_status write_manifest(const struct api_save *save, char *text)
{
    if (!text)
        return api_fail_allocation(save->problem);
    struct api_folder *folder = save->folder;
    enum api_status status = api_data_reserve(save->data, strlen(text), save->problem);
    if (!status) {
        folder->manifest_bytes = strlen(text);
        int error = api_folder_begin_file(folder, API_MANIFEST_FILE);
        error = error ? error : base_file_write(folder->open_fd, 0, text, strlen(text));
        error = error ? error : api_folder_end_file(folder);
        error = error ? error : api_folder_sync_files(folder);
        status = api_data_check_write(error, save->problem);
    }
    free(text);
    return status;
}

static enum api_status begin(struct api_save *save)
{
    save->folder = api_folder_create(save->data, NULL);
    return save->folder ? api_data_check_unbroken(save->data, save->problem)
                        : api_fail_allocation(save->problem);
}

enum api_status api_save_vector(struct api_save *save, struct gpu_vector **vector,
                                struct api_draft begun)
{
    enum api_status status = save->folder ? API_OK : begin(save);
    if (!status)
        status = save_column(save, 0, vector, begun);
    return status
               ? status
               : write_manifest(
                     save, print_manifest(save, NULL, &(struct gpu_column){"", .vector = *vector}));
}

enum api_status api_save_table(struct api_save *save, struct gpu_table *table)
{
    enum api_status status = begin(save);
    if (!status && !api_saved_attach_table(save->folder, table))
        status = api_fail_allocation(save->problem);
    for (size_t index = 0; index < table->column_count && !status; index++)
        status = save_column(save, index, &table->columns[index].vector, (struct api_draft){0});
    return status ? status : write_manifest(save, print_manifest(save, table, table->columns));
}
