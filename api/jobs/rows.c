/* With ?where=, a first job finds the indexes of the rows, and keeps them on the device. */
#include "api/jobs/rows.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/http/media.h"
#include "api/jobs/compute_names.h"
#include "api/jobs/download.h"
#include "api/jobs/program.h"
#include "api/jobs/residents.h"
#include "api/tables/export.h"
#include "api/tables/importer.h"
#include "base/text.h"

static const char *const TYPES[] = {API_TYPE_JSON, API_TYPE_ARROW, "text/csv"};
static const char *const FORMATS[] = {"json", "arrow", "csv"};

struct rows {
    struct api_job job;
    struct api_table_export export;
    struct gpu_slice slice;
    const char *where; /* the request's, as is the next; or NULL */
    const char *columns;
    int format;
    struct api_memory_file *file;
};
_Static_assert(sizeof(struct rows) <= API_JOB_STATE_BYTES, "it fits the exchange's state");

static struct rows *rows_of(struct api_job *job)
{
    return CONTAINER_OF(job, struct rows, job);
}

static enum api_status read_parameter(struct rows *rows, const struct api_parameter *parameter,
                                      struct api_problem *problem)
{
    const char *name = parameter->name;
    if (strcmp(name, "start") == 0 || strcmp(name, "stop") == 0)
        return api_download_read_bound(parameter, &rows->slice, problem);
    const char **value = strcmp(name, "where") == 0     ? &rows->where
                         : strcmp(name, "columns") == 0 ? &rows->columns
                                                        : NULL;
    if (!value)
        return api_fail(problem, API_UNKNOWN_FIELD, name,
                        "The query parameter \"%.60s\" is unknown. Rows take where, columns, start "
                        "and stop, and Accept chooses the format. In a URL, write & as %%26.",
                        name);
    if (*value)
        return api_fail(problem, API_REPEATED_FIELD, name, "%s appears twice. Send it once.", name);
    *value = parameter->value[0] ? parameter->value : NULL;
    return API_OK;
}

static bool is_chosen(const struct api_table_export *export, const struct gpu_column *column)
{
    for (size_t index = 0; index < export->column_count; index++) {
        if (export->columns[index] == column)
            return true;
    }
    return false;
}

static enum api_status choose(struct rows *rows, const struct gpu_column *column,
                              struct api_problem *problem)
{
    rows->export.columns[rows->export.column_count++] = column;
    return api_uses_add(&rows->job.uses, column->vector, true, problem);
}

/* Since a name may hold a comma, an item grows until it is one. It writes to `list`. */
static enum api_status choose_listed(struct rows *rows, char *list, struct api_problem *problem)
{
    for (char *end = list, cut = ','; cut; end++) {
        end += strcspn(end, ",");
        cut = *end;
        *end = '\0';
        const struct gpu_column *column =
            gpu_table_find_column(rows->job.table, list + strspn(list, " "));
        if (column && is_chosen(&rows->export, column))
            return api_fail(problem, API_INVALID_FIELD, "columns", "columns has %.80s twice.",
                            list);
        if (!column && !cut)
            return api_fail(problem, API_INVALID_FIELD, "columns",
                            "The table has no column \"%.*s\". GET /tables/%s lists them.",
                            (int)size_min(strcspn(list, ","), 80), list, rows->job.exchange->id);
        *end = cut;
        enum api_status status = column ? choose(rows, column, problem) : API_OK;
        if (status)
            return status;
        list = column ? end + 1 : list;
    }
    return API_OK;
}

static enum api_status choose_columns(struct api_job *job, struct api_problem *problem)
{
    struct rows *rows = rows_of(job);
    struct api_table_export *export = &rows->export;
    export->columns = calloc(job->table->column_count, sizeof(struct gpu_column *));
    char *list = strdup(rows->columns ? rows->columns : "");
    enum api_status status = API_OK;
    if (!export->columns || !list)
        status = api_fail_allocation(problem);
    else if (list[0])
        status = choose_listed(rows, list, problem);
    else
        for (size_t index = 0; index < job->table->column_count && !status; index++)
            status = choose(rows, &job->table->columns[index], problem);
    free(list);
    return status;
}

static enum api_status find_table(struct api_job *job, struct api_problem *problem)
{
    enum api_status status = api_residents_use_table(job, job->exchange->id, NULL);
    if (!status)
        status = api_importer_check(job->exchange);
    return status ? status : choose_columns(job, problem);
}

static enum api_status parse_where(struct api_job *job, struct api_problem *problem)
{
    const struct rows *rows = rows_of(job);
    job->program = gpu_program_create();
    if (!job->program)
        return api_fail_allocation(problem);
    /* The second test gives a condition that is one number the table's length. */
    char indexes[192];
    TEXT_SET(indexes, "int64(arange(%zu))[(keep != 0) & (arange(%zu) >= 0)][", job->table->rows,
             job->table->rows);
    for (size_t bound = GPU_SLICE_START; bound <= GPU_SLICE_STOP; bound++) {
        if (rows->slice.is_given[bound])
            TEXT_APPEND(indexes, "%" PRId64, rows->slice.values[bound]);
        TEXT_APPEND(indexes, "%c", bound == GPU_SLICE_START ? ':' : ']');
    }
    struct gpu_script *script = &job->program->script;
    struct gpu_error error;
    enum gpu_status status = gpu_script_add_let(script, "keep", rows->where, &error);
    if (!status)
        status = gpu_script_add_result(script, "", indexes, &error);
    if (script->part_count > 0)
        TEXT_SET(script->parts[0].field, "where");
    /* So that the indexes stay on the device. Nothing gives them this name. */
    TEXT_SET(job->stored_name, "indexes");
    if (!status)
        return api_compute_bind_without_inputs(job, problem);
    enum api_status refusal = api_check_gpu(status, &error, problem);
    TEXT_SET(problem->field, "where");
    return refusal;
}

/* A fault in the expression that is put around ?where= would point to text that nobody sent. */
static enum api_status blame_where(const struct api_job *job, enum api_status status,
                                   struct api_problem *problem)
{
    if ((status != API_INVALID_EXPRESSION && status != API_LENGTH_MISMATCH) ||
        strcmp(problem->field, "expr") != 0)
        return status;
    return api_fail(problem, status, "where",
                    "where must be a condition on each of the table's %zu rows, as in "
                    "origin == \"JFK\".",
                    job->table->rows);
}

static enum api_status plan_where(struct api_job *job, struct api_problem *problem)
{
    return blame_where(job, api_program_plan(job, problem), problem);
}

static enum api_status run_where(struct api_job *job, struct api_problem *problem)
{
    return blame_where(job, api_program_run(job, problem), problem);
}

static enum api_status write_file(struct api_job *job, struct api_problem *problem)
{
    struct rows *rows = rows_of(job);
    struct api_table_export *export = &rows->export;
    export->format = FORMATS[rows->format];
    export->indexes = job->places[GPU_RESULT_PLACE].vector;
    export->rows = export->indexes ? export->indexes->length
                                   : gpu_slice_fit(&rows->slice, (int64_t)job->table->rows);
    export->start = (size_t)rows->slice.values[GPU_SLICE_START];
    job->exchange->holds_vectors = true;
    enum api_status status = api_table_export(job->exchange, export, &rows->file);
    api_job_release_vectors(job);
    if (status)
        return status;
    const char *data = api_memory_file_map(rows->file);
    if (!data)
        return api_fail_allocation(problem);
    struct api_reply *reply = &job->exchange->reply;
    api_reply_add_header(reply, "Content-Type",
                         rows->format == 2 ? "text/csv; charset=utf-8" : TYPES[rows->format]);
    /* A label may look like markup, and no browser is to take it for that. */
    api_reply_add_header(reply, "X-Content-Type-Options", "nosniff");
    api_reply_add_header(reply, "Cache-Control", "no-store");
    api_reply_add_part(reply, data, rows->file->bytes);
    return API_OK;
}

static const struct api_job_action ACTIONS[] = {
    {.run = find_table},
    API_RESIDENTS_ACTIONS,
    {write_file, .trace_name = "export", .find_runner = api_job_find_importers},
    {0},
};

static const struct api_job_action WHERE_ACTIONS[] = {
    {.run = find_table},
    {.run = parse_where},
    API_RESIDENTS_ACTIONS,
    {plan_where, api_program_is_long_to_plan, .trace_name = "plan"},
    {.run = run_where},
    {write_file, .trace_name = "export", .find_runner = api_job_find_importers},
    {0},
};

enum api_status api_rows_begin(struct api_exchange *exchange)
{
    enum api_status status = api_job_begin(exchange, ACTIONS);
    struct rows *rows = exchange->state;
    for (size_t index = 0; index < exchange->request.parameter_count && !status; index++)
        status = read_parameter(rows, &exchange->request.parameters[index], &exchange->problem);
    if (status)
        return status;
    if (rows->where)
        rows->job.next_action = WHERE_ACTIONS;
    rows->format = api_media_choose(exchange->request.accept, TYPES, COUNT_OF(TYPES), 0);
    if (rows->format < 0)
        return api_fail(&exchange->problem, API_NOT_ACCEPTABLE, NULL,
                        "Accept must allow " API_TYPE_JSON ", " API_TYPE_ARROW " or text/csv.");
    return API_OK;
}

void api_rows_end(void *state)
{
    struct rows *rows = state;
    free(rows->export.columns);
    api_memory_file_destroy(rows->file);
    api_job_end(&rows->job);
}
