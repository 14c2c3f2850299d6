#include "api/jobs/import.h"

#include <string.h>

#include "api/http/media.h"
#include "api/http/query.h"
#include "api/tables/load.h"
#include "gpu/placement.h"

static const char *const OPTIONS[] = {"columns", "types",  "separator", "decimal",
                                      "skip",    "header", "dates",     "encoding"};

static enum api_status add_option(struct api_import *import, struct api_parameter parameter,
                                  struct api_problem *problem)
{
    if (!import->options)
        import->options = json_object();
    if (json_object_get(import->options, parameter.name))
        return api_fail(problem, API_REPEATED_FIELD, parameter.name,
                        "%s appears twice. Send it once.", parameter.name);
    if (json_object_set_new(import->options, parameter.name, json_string(parameter.value)))
        return api_fail(problem, API_INVALID_FIELD, parameter.name, "%s must be in UTF-8.",
                        parameter.name);
    return API_OK;
}

enum api_status api_import_take_options(struct api_import *import, struct api_request *request,
                                        struct api_problem *problem)
{
    enum api_status status = API_OK;
    struct api_parameter option;
    while (!status && api_query_take(request, OPTIONS, COUNT_OF(OPTIONS), &option))
        status = add_option(import, option, problem);
    return status;
}

enum api_status api_import_open(struct api_import *import, struct api_exchange *exchange)
{
    const char *type = exchange->request.content_type;
    if (type && api_media_is(type, "multipart/form-data"))
        return api_fail(&exchange->problem, API_UNSUPPORTED_MEDIA_TYPE, NULL,
                        "Send the file itself as the body, and not in a form. With curl, use -T in "
                        "place of -F.");
    enum api_status status = api_importer_check(exchange);
    if (!status)
        status = api_memory_file_check_fits(exchange->service, exchange->request.content_length,
                                            &exchange->problem);
    return status ? status
                  : api_memory_file_create(exchange->service, &import->file, &exchange->problem);
}

static enum api_status read_file(struct api_import *import, struct api_job *job,
                                 struct api_importer_call *call)
{
    if (!import->options)
        import->options = json_object();
    *call = (struct api_importer_call){"read", import->options, import->file,
                                       .advice = "Choose fewer ?columns= or narrower ?types="};
    return import->options ? api_importer_run(job->exchange, call)
                           : api_fail_allocation(&job->exchange->problem);
}

static void end_call(struct api_importer_call *call)
{
    api_memory_file_destroy(call->output);
    json_decref(call->reply);
}

/* `status` is that of the call, which this ends. */
static enum api_status load(struct api_import *import, struct api_job *job,
                            struct api_importer_call *call, enum api_status status)
{
    struct api_exchange *exchange = job->exchange;
    api_memory_file_destroy(import->file);
    import->file = NULL;
    exchange->holds_vectors = true;
    api_room_enter(&job->room, exchange);
    if (!status)
        status = api_table_load(exchange, call,
                                gpu_engine_heap(exchange->service->engine, job->options.device),
                                &job->new_table);
    end_call(call);
    return status;
}

enum api_status api_import_table(struct api_import *import, struct api_job *job)
{
    struct api_importer_call call;
    enum api_status status = read_file(import, job, &call);
    return load(import, job, &call, status);
}

static const char *read_first_column(const struct api_importer_call *call, const char *key)
{
    const json_t *column = json_array_get(json_object_get(call->reply, "columns"), 0);
    const char *text = json_string_value(json_object_get(column, key));
    return text ? text : "";
}

enum api_status api_import_vector(struct api_import *import, struct api_job *job)
{
    struct api_problem *problem = &job->exchange->problem;
    const char *dtype = gpu_dtype_name(job->operands.dtype);
    struct api_importer_call call;
    enum api_status status = read_file(import, job, &call);
    size_t count = json_array_size(json_object_get(call.reply, "columns"));
    if (!status && count > 1)
        status = api_fail(problem, API_UNUSABLE_FILE, "columns",
                          "The file has %zu columns, and a vector is one. Choose it, as in "
                          "?columns=%.80s, or send the file to PUT /tables/%s.",
                          count, read_first_column(&call, "name"), job->stored_name);
    /* The importer sets types by the column's name, which is known only now. */
    if (!status && job->operands.has_dtype &&
        (strcmp(read_first_column(&call, "dtype"), dtype) != 0 ||
         strcmp(read_first_column(&call, "kind"), GPU_COLUMN_KIND_NAMES[GPU_KIND_NUMBER]) != 0)) {
        bool is_set =
            !json_object_set_new(import->options, "types",
                                 json_sprintf("%s:%s", read_first_column(&call, "name"), dtype));
        end_call(&call);
        status = is_set ? read_file(import, job, &call) : api_fail_allocation(problem);
        if (!is_set)
            return status;
    }
    return load(import, job, &call, status);
}

void api_import_fini(struct api_import *import)
{
    api_memory_file_destroy(import->file);
    json_decref(import->options);
}
