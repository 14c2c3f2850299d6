#include "api/tables/export.h"

#include <stdlib.h>
#include <string.h>

#include "api/device_work.h"
#include "api/tables/importer.h"

#define ADVICE "Ask for less with ?columns=, ?start= and ?stop="
#define BATCH_BYTES (16 * MIB)

struct exporter {
    struct api_exchange *exchange;
    const struct api_table_export *export;
    struct api_memory_file *data;
    json_t *entries;
};

static enum api_status append_aligned(struct exporter *exporter, const void *data, size_t bytes)
{
    struct api_problem *problem = &exporter->exchange->problem;
    enum api_status status = api_memory_file_append(exporter->data, data, bytes, problem);
    return status ? status
                  : api_memory_file_append(exporter->data, &(uint64_t){0},
                                           size_round_up(bytes, sizeof(uint64_t)) - bytes, problem);
}

static enum api_status add_column(struct exporter *exporter, const struct gpu_column *column,
                                  const void *elements)
{
    const struct gpu_vector *vector = gpu_vector_loaded(column->vector);
    const struct gpu_labels *labels = vector->labels;
    json_t *entry = json_pack(
        "{s:s, s:s, s:s, s:I}", "name", column->name, "kind", GPU_COLUMN_KIND_NAMES[vector->kind],
        "dtype", gpu_dtype_name(vector->dtype), "offset", (json_int_t)exporter->data->bytes);
    if (json_array_append_new(exporter->entries, entry))
        return api_fail_allocation(&exporter->exchange->problem);
    enum api_status status =
        append_aligned(exporter, elements, exporter->export->rows * gpu_dtype_bytes(vector->dtype));
    if (status || !labels)
        return status;
    if (json_object_set_new(entry, "labels",
                            json_pack("{s:I, s:I, s:I}", "count", (json_int_t)labels->count,
                                      "offset", (json_int_t)exporter->data->bytes, "bytes",
                                      (json_int_t)labels->text_bytes)))
        return api_fail_allocation(&exporter->exchange->problem);
    return append_aligned(exporter, labels->offsets, gpu_labels_bytes(labels));
}

static enum api_status add_columns(struct exporter *exporter, size_t first, size_t count)
{
    const struct api_table_export *export = exporter->export;
    struct api_device_query query = {0};
    query.vectors[count] = export->indexes;
    for (size_t number = 0; number < count; number++) {
        query.vectors[number] = gpu_vector_loaded(export->columns[first + number]->vector);
        if (export->indexes)
            api_device_query_add(&query, "v%zu[v%zu]", number, count);
        else
            api_device_query_add(&query, "v%zu[%zu:%zu]", number, export->start,
                                 export->start + export->rows);
    }
    enum api_status status = api_device_query_run(exporter->exchange, &query);
    for (size_t number = 0; number < count && !status; number++)
        status = add_column(exporter, export->columns[first + number],
                            gpu_program_result(query.program, number).data);
    gpu_program_destroy(query.program);
    return status;
}

/* The rows are in memory twice: as they come from the device, and in the file. */
static enum api_status check_fits(const struct exporter *exporter)
{
    const struct api_table_export *export = exporter->export;
    size_t limit_bytes = exporter->exchange->service->memory.max_memory_bytes;
    size_t bytes = 0;
    for (size_t index = 0; index < export->column_count; index++) {
        const struct gpu_vector *vector = export->columns[index]->vector;
        bytes +=
            2 * export->rows * gpu_dtype_bytes(vector->dtype) + gpu_labels_bytes(vector->labels);
    }
    if (bytes <= limit_bytes)
        return API_OK;
    return api_fail(&exporter->exchange->problem, API_JOB_TOO_LARGE, NULL,
                    "These rows need %zu bytes or more, and max-memory allows %zu. " ADVICE
                    ", or start gpuserve with a larger --max-memory.",
                    bytes, limit_bytes);
}

static enum api_status write_file(struct exporter *exporter, struct api_memory_file **file)
{
    struct api_exchange *exchange = exporter->exchange;
    json_t *manifest = json_pack("{s:I, s:O}", "rows", (json_int_t)exporter->export->rows,
                                 "columns", exporter->entries);
    char *text = json_dumps(manifest, JSON_COMPACT);
    json_decref(manifest);
    if (!text)
        return api_fail_allocation(&exchange->problem);
    struct api_memory_file *input = NULL;
    enum api_status status = api_memory_file_create(exchange->service, &input, &exchange->problem);
    if (!status)
        status = api_memory_file_append(input, text, strlen(text), &exchange->problem);
    free(text);
    struct api_importer_call call = {"write",
                                     json_pack("{s:s}", "format", exporter->export->format), input,
                                     exporter->data, .advice = ADVICE};
    if (!status)
        status = api_importer_run(exchange, &call);
    *file = call.output;
    json_decref(call.request);
    json_decref(call.reply);
    api_memory_file_destroy(input);
    return status;
}

enum api_status api_table_export(struct api_exchange *exchange,
                                 const struct api_table_export *export,
                                 struct api_memory_file **file)
{
    struct exporter exporter = {exchange, export, NULL, json_array()};
    size_t batch_columns =
        size_min(GPU_MAX_RESULTS, 1 + BATCH_BYTES / (sizeof(uint64_t) * size_max(export->rows, 1)));
    enum api_status status = check_fits(&exporter);
    if (!status)
        status = api_memory_file_create(exchange->service, &exporter.data, &exchange->problem);
    for (size_t first = 0; first < export->column_count && !status; first += batch_columns)
        status =
            add_columns(&exporter, first, size_min(batch_columns, export->column_count - first));
    if (!status)
        status = write_file(&exporter, file);
    api_memory_file_destroy(exporter.data);
    json_decref(exporter.entries);
    return status;
}
