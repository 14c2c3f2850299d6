#include "api/tables/summary.h"

#include <string.h>

#include "api/device_work.h"

enum { BATCH_COLUMNS = GPU_MAX_RESULTS / 3 };

static void ask(struct api_device_query *query, size_t number)
{
    const struct gpu_vector *vector = query->vectors[number];
    if (vector->labels) {
        api_device_query_add(query, "sum(v%zu < 0)", number);
        return;
    }
    bool is_real = gpu_dtype_is_real(vector->dtype);
    if (is_real)
        api_device_query_add(query, "sum(isnan(v%zu) > 0)", number);
    api_device_query_add(query, "%smin(v%zu)", is_real ? "nan" : "", number);
    api_device_query_add(query, "%smax(v%zu)", is_real ? "nan" : "", number);
}

static double read_real(struct gpu_result result)
{
    return result.dtype == GPU_FLOAT64 ? *(const double *)result.data
                                       : (double)*(const int64_t *)result.data;
}

/* `next` is the number of the column's first result, and then of the next column's. */
static void note_answers(struct gpu_column *column, const struct gpu_program *program, size_t *next)
{
    enum gpu_dtype dtype = column->vector->dtype;
    if (column->vector->labels || gpu_dtype_is_real(dtype))
        column->missing = (size_t)read_real(gpu_program_result(program, (*next)++));
    for (size_t end = 0; end < 2 && !column->vector->labels; end++) {
        struct gpu_result result = gpu_program_result(program, (*next)++);
        memcpy(&column->extremes[end], result.data, gpu_dtype_bytes(result.dtype));
        column->extremes_dtype = dtype == GPU_BOOL ? dtype : result.dtype;
        /* As a float64, it would print with digits that the column does not have. */
        if (gpu_dtype_class(dtype) == GPU_FLOAT32) {
            memcpy(&column->extremes[end], &(float){(float)read_real(result)}, sizeof(float));
            column->extremes_dtype = GPU_FLOAT32;
        }
    }
}

enum api_status api_table_summarise(struct api_exchange *exchange, struct gpu_table *table)
{
    enum api_status status = API_OK;
    for (size_t index = 0; table->rows > 0 && index < table->column_count && !status;) {
        struct api_device_query query = {0};
        struct gpu_column *batch[BATCH_COLUMNS];
        size_t count = 0;
        for (; index < table->column_count && count < BATCH_COLUMNS; index++) {
            if (table->columns[index].has_summary)
                continue;
            batch[count] = &table->columns[index];
            query.vectors[count] = batch[count]->vector;
            ask(&query, count++);
        }
        status = count ? api_device_query_run(exchange, &query) : API_OK;
        for (size_t number = 0, next = 0; number < count && !status; number++) {
            note_answers(batch[number], query.program, &next);
            batch[number]->has_summary = true;
        }
        gpu_program_destroy(query.program);
    }
    return status;
}
