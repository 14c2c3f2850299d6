/* The importer has read a stranger's file, so nothing in its manifest is taken on trust. */
#include "api/tables/load.h"

#include <string.h>

#include "api/tables/device_work.h"

/* With its slack, it just fills eight segments. */
#define PIECE_BYTES (8 * GPU_SEGMENT_BYTES - 4 * KIB)
#define SUBTASK_BYTES MIB

/* The cores fill one of these while the device empties the other. */
struct piece {
    struct api_device_work work;
    struct gpu_place places[2];
    struct gpu_buffer buffer;

    const struct api_memory_file *file;
    size_t offset;
    size_t bytes;
    atomic_bool is_short;
};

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
    bool is_sound = api_memory_file_read(file, offset, labels->offsets, gpu_labels_bytes(labels)) &&
                    labels->offsets[count] == text_bytes;
    for (size_t code = 0; code < count && is_sound; code++)
        is_sound = labels->offsets[code] <= labels->offsets[code + 1];
    return is_sound ? API_OK : fail_manifest(problem);
}

static enum api_status create_column(const json_t *entry, const struct api_memory_file *file,
                                     struct gpu_table *table, struct gpu_column *column,
                                     struct api_problem *problem)
{
    enum gpu_column_kind kind = 0;
    while (kind < GPU_COLUMN_KINDS &&
           strcmp(read_text(entry, "kind"), GPU_COLUMN_KIND_NAMES[kind]) != 0)
        kind++;
    enum gpu_dtype dtype = GPU_FLOAT64;
    if (kind == GPU_COLUMN_KINDS || !gpu_dtype_parse(read_text(entry, "dtype"), &dtype) ||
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

static void fill_part(void *context, size_t subtask)
{
    struct piece *piece = context;
    size_t start = subtask * SUBTASK_BYTES;
    if (!api_memory_file_read(piece->file, piece->offset + start, piece->buffer.data + start,
                              size_min(SUBTASK_BYTES, piece->bytes - start)))
        piece->is_short = true;
}

/* From `offset` in the file. It takes as much of the vector as the buffer holds. */
static enum api_status send_piece(struct api_exchange *exchange, struct piece *piece, size_t offset,
                                  struct gpu_place to, struct piece *other)
{
    piece->offset = offset;
    piece->bytes = size_min(piece->buffer.bytes, gpu_vector_bytes(to.vector) - to.offset);
    base_task_runner_share(
        exchange->service->long_tasks,
        (struct base_task){.run = fill_part,
                           .context = piece,
                           .subtask_count = size_divide_up(piece->bytes, SUBTASK_BYTES)});
    /* Only one job at a time may write to a vector, since the first takes its memory. */
    enum api_status status = api_device_work_finish(exchange, &other->work);
    if (status || piece->is_short)
        return status ? status : fail_manifest(&exchange->problem);
    piece->places[GPU_RESULT_PLACE] = to;
    piece->places[1] = (struct gpu_place){.buffer = &piece->buffer};
    piece->work.job = (struct gpu_job){.places = piece->places};
    gpu_job_set_copy(&piece->work.job, piece->bytes);
    return api_device_work_start(exchange, to.vector->heap->device, &piece->work);
}

static enum api_status send_columns(struct api_exchange *exchange,
                                    const struct api_importer_call *call,
                                    const struct gpu_table *table)
{
    const struct api_memory *memory = &exchange->service->memory;
    size_t piece_bytes = size_min(size_min(PIECE_BYTES, memory->max_memory_bytes / 32),
                                  table->rows * sizeof(uint64_t));
    piece_bytes = size_round_up(size_max(piece_bytes, 1), 4 * KIB);
    struct piece pieces[2] = {{.file = call->output}, {.file = call->output}};
    enum api_status status = API_OK;
    for (size_t turn = 0; turn < 2 && !status; turn++)
        status = api_memory_take(memory, piece_bytes, 0, &pieces[turn].buffer, &exchange->problem);
    for (size_t index = 0, turn = 0; index < table->column_count; index++) {
        const json_t *entry = json_array_get(json_object_get(call->reply, "columns"), index);
        for (struct gpu_place to = {.vector = table->columns[index].vector};
             to.offset < gpu_vector_bytes(to.vector) && !status;
             to.offset += piece_bytes, turn ^= 1)
            status = send_piece(exchange, &pieces[turn], read_size(entry, "offset") + to.offset, to,
                                &pieces[!turn]);
    }
    for (size_t turn = 0; turn < 2; turn++) {
        enum api_status outcome = api_device_work_finish(exchange, &pieces[turn].work);
        status = outcome ? outcome : status;
        gpu_buffer_release(&pieces[turn].buffer);
    }
    return status;
}

enum api_status api_table_load(struct api_exchange *exchange, const struct api_importer_call *call,
                               struct gpu_heap *heap, struct gpu_table **table)
{
    enum api_status status = create_table(call, heap, table, &exchange->problem);
    return status || !*table ? status : send_columns(exchange, call, *table);
}
