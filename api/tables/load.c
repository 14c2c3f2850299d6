/* The importer has read a stranger's file, so nothing in its manifest is taken on trust. */
#include "api/tables/load.h"

#include <string.h>

#include "api/transfer.h"
#include "base/file.h"

static enum api_status fail_manifest(struct api_problem *problem)
{
    return api_fail(problem, API_IMPORTER_FAILED, NULL,
                    API_IMPORTER_NAME " described the table wrongly, so nothing has changed. It "
                                      "may belong to another version of gpuserve.");
}

/* One that is absent or negative is beyond any file. */
static size_t read_size(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? (size_t)json_integer_value(value) : SIZE_MAX;
}

static const char *read_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool holds(const struct api_memory_file *file, size_t offset, size_t count,
                  size_t item_bytes)
{
    return offset <= file->bytes && count <= (file->bytes - offset) / item_bytes;
}

static enum api_status load_labels(const json_t *entry, const struct api_memory_file *file,
                                   struct gpu_vector *vector, struct api_problem *problem)
{
    size_t count = read_size(entry, "count");
    size_t offset = read_size(entry, "offset");
    size_t text_bytes = read_size(entry, "bytes");
    if (!holds(file, offset, count, sizeof(uint64_t)) || !holds(file, offset, text_bytes, 1) ||
        gpu_dtype_kind(vector->dtype) != GPU_SIGNED)
        return fail_manifest(problem);
    struct gpu_labels *labels = vector->labels = gpu_labels_create(count, text_bytes);
    if (!labels)
        return api_fail_allocation(problem);
    struct gpu_error error;
    enum gpu_status status = gpu_heap_count_labels(vector->heap, labels, &error);
    if (status)
        return api_check_gpu(status, &error, problem);
    bool is_sound = !base_file_read(file->fd, offset, labels->offsets, gpu_labels_bytes(labels)) &&
                    gpu_labels_has_sound_offsets(labels);
    return is_sound ? API_OK : fail_manifest(problem);
}

static enum api_status create_column(const json_t *entry, const struct api_memory_file *file,
                                     struct gpu_table *table, struct gpu_column *column,
                                     struct api_problem *problem)
{
    enum gpu_column_kind kind = GPU_KIND_NUMBER;
    enum gpu_dtype dtype = GPU_FLOAT64;
    if (!gpu_column_kind_parse(read_text(entry, "kind"), &kind) ||
        !gpu_dtype_parse(read_text(entry, "dtype"), &dtype) ||
        !holds(file, read_size(entry, "offset"), table->rows, gpu_dtype_bytes(dtype)))
        return fail_manifest(problem);
    column->name = strdup(read_text(entry, "name"));
    if (!column->name)
        return api_fail_allocation(problem);
    struct gpu_error error;
    enum gpu_status status =
        gpu_vector_create(table->heap, dtype, table->rows, &column->vector, &error);
    if (status)
        return api_check_gpu(status, &error, problem);
    column->vector->kind = kind;
    return kind == GPU_KIND_CATEGORY
               ? load_labels(json_object_get(entry, "labels"), file, column->vector, problem)
               : API_OK;
}

static enum api_status create_table(const struct api_importer_call *call, struct gpu_heap *heap,
                                    struct gpu_table **table, struct api_problem *problem)
{
    const json_t *columns = json_object_get(call->reply, "columns");
    const json_t *warnings = json_object_get(call->reply, "warnings");
    if (json_array_size(columns) == 0)
        return fail_manifest(problem);
    *table = gpu_table_create(heap, read_size(call->reply, "rows"), json_array_size(columns));
    if (!*table)
        return api_fail_allocation(problem);
    enum api_status status = API_OK;
    for (size_t index = 0; index < json_array_size(columns) && !status; index++)
        status = create_column(json_array_get(columns, index), call->output, *table,
                               &(*table)->columns[index], problem);
    if (status == API_OUT_OF_VECTOR_MEMORY)
        return api_fail(problem, status, NULL,
                        "The table needs about %zu bytes, and vector-memory allows %zu for all "
                        "tables and vectors. One that is being replaced counts too. Delete some, "
                        "send fewer ?columns=, or start gpuserve with a larger --vector-memory.",
                        call->output->bytes, heap->limit_bytes);
    for (size_t index = 0; index < json_array_size(warnings) && !status; index++) {
        const char *warning = json_string_value(json_array_get(warnings, index));
        if (warning && !gpu_table_add_warning(*table, warning))
            status = api_fail_allocation(problem);
    }
    return status || gpu_table_index_names(*table) ? status : fail_manifest(problem);
}

static enum api_status send_columns(struct api_exchange *exchange,
                                    const struct api_importer_call *call,
                                    const struct gpu_table *table)
{
    struct api_transfer transfer = {exchange->service, exchange->service->long_tasks,
                                    &exchange->demand, .problem = &exchange->problem};
    enum api_status status = api_transfer_init(&transfer, table->rows * sizeof(uint64_t));
    for (size_t index = 0; index < table->column_count && !status; index++) {
        const json_t *entry = json_array_get(json_object_get(call->reply, "columns"), index);
        status = api_transfer_send(
            &transfer, table->columns[index].vector,
            (struct api_elements_file){call->output->fd, read_size(entry, "offset"), NULL});
    }
    status = api_transfer_fini(&transfer, status);
    return transfer.file_error ? fail_manifest(&exchange->problem) : status;
}

enum api_status api_table_load(struct api_exchange *exchange, const struct api_importer_call *call,
                               struct gpu_heap *heap, struct gpu_table **table)
{
    enum api_status status = create_table(call, heap, table, &exchange->problem);
    return status || !*table ? status : send_columns(exchange, call, *table);
}
