#include "api/jobs/store.h"

#include <stdlib.h>
#include <string.h>

#include "api/http/document.h"
#include "api/http/media.h"
#include "api/jobs/compute_names.h"
#include "api/tables/description.h"
#include "api/tables/summary.h"
#include "base/text.h"

#define OVERTAKEN                                                                                  \
    "Nothing was stored: a later request wrote or deleted %s while this one ran, and its change "  \
    "stands."

enum api_status api_store_check_conditions_early(struct api_exchange *exchange,
                                                 struct gpu_catalog *catalog)
{
    if (!exchange->request.expects_continue ||
        !api_version_judge(exchange, gpu_catalog_version(catalog, exchange->id)))
        return API_OK;
    return api_version_fail(exchange, gpu_catalog_noun(catalog), exchange->id);
}

enum api_status api_store_take_order(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    job->write_order = gpu_catalog_take_order(job->exchange->service->engine->catalog);
    return API_OK;
}

/* NULL for none. */
static json_t *list_warnings(const struct api_job *job, enum gpu_change change)
{
    const char *name = job->stored_name;
    json_t *warnings = json_array();
    if (change == GPU_OVERTAKEN)
        json_array_append_new(warnings, json_sprintf(OVERTAKEN, name));
    if (job->warning)
        json_array_append_new(warnings, json_string(job->warning));
    for (size_t index = 0; job->new_table && index < job->new_table->warning_count; index++)
        json_array_append_new(warnings, json_string(job->new_table->warnings[index]));
    if (api_compute_is_constant(name))
        json_array_append_new(warnings, json_sprintf("In an expression %s is the constant, and not "
                                                     "this vector. Store it under another name.",
                                                     name));
    if (json_array_size(warnings) > 0)
        return warnings;
    json_decref(warnings);
    return NULL;
}

static char *describe(const struct api_job *job, const struct gpu_vector *vector,
                      enum gpu_change change)
{
    bool is_cpu = gpu_engine_is_cpu(job->exchange->service->engine);
    return api_document_print(json_pack(
        "{s:s, s:s, s:I, s:s*, s:o, s:I, s:o*, s:o*, s:o*}", "name", job->stored_name, "dtype",
        gpu_dtype_name(vector->dtype), "length", (json_int_t)vector->length, "kind",
        vector->kind ? GPU_COLUMN_KIND_NAMES[vector->kind] : NULL, "device",
        is_cpu ? json_null() : json_integer(vector->heap->device), "bytes",
        (json_int_t)gpu_vector_bytes(vector), "condition",
        vector->is_condition ? json_true() : NULL, "stored",
        change == GPU_OVERTAKEN ? json_false() : NULL, "warnings", list_warnings(job, change)));
}

static enum api_status put(struct api_job *job, struct gpu_catalog *catalog,
                           struct gpu_entry *entry, enum gpu_change *change,
                           struct api_problem *problem)
{
    struct api_exchange *exchange = job->exchange;
    struct gpu_error error;
    enum gpu_status status = gpu_catalog_put(catalog, job->stored_name, entry, job->write_order,
                                             api_version_condition(exchange), change, &error);
    if (*change == GPU_CONDITION_FAILED)
        return api_version_fail(exchange, gpu_catalog_noun(catalog), job->stored_name);
    if (!status && *change != GPU_OVERTAKEN) {
        job->etag = api_version_etag(exchange->service, entry->version);
        api_reply_add_header(&exchange->reply, "ETag", job->etag.text);
    }
    return api_check_gpu(status, &error, problem);
}

static enum api_status reply_with_description(struct api_job *job, struct api_problem *problem)
{
    char *description = job->description;
    job->description = NULL;
    return api_reply_take_text(&job->exchange->reply, API_TYPE_JSON, description, problem);
}

enum api_status api_store_result(struct api_job *job, bool *is_new_name,
                                 struct api_problem *problem)
{
    struct gpu_vector *vector = job->places[GPU_RESULT_PLACE].vector;
    /* First, so that nothing can fail once the vector is stored. */
    job->description = describe(job, vector, GPU_CREATED);
    if (!job->description)
        return api_fail_allocation(problem);
    enum gpu_change change = GPU_NOT_FOUND;
    enum api_status status =
        put(job, job->exchange->service->engine->catalog, &vector->entry, &change, problem);
    if (change == GPU_OVERTAKEN) {
        free(job->description);
        job->description = describe(job, vector, change);
    }
    api_job_release_vectors(job);
    *is_new_name = change == GPU_CREATED;
    return status ? status : reply_with_description(job, problem);
}

static void describe_table(struct api_job *job, const char *overtaken)
{
    free(job->description);
    job->description = api_table_description_print(&(struct api_table_description){
        job->exchange->service->engine, job->new_table, job->stored_name, overtaken});
}

enum api_status api_store_describe_table(struct api_job *job, struct api_problem *problem)
{
    enum api_status status = api_table_summarise(job->exchange, job->new_table);
    if (status)
        return status;
    describe_table(job, NULL);
    return job->description ? API_OK : api_fail_allocation(problem);
}

enum api_status api_store_table(struct api_job *job, bool *is_new_name, struct api_problem *problem)
{
    enum gpu_change change = GPU_NOT_FOUND;
    enum api_status status =
        put(job, job->exchange->service->engine->tables, &job->new_table->entry, &change, problem);
    if (change == GPU_OVERTAKEN) {
        char warning[sizeof OVERTAKEN + GPU_MAX_NAME_BYTES];
        TEXT_SET(warning, OVERTAKEN, job->stored_name);
        describe_table(job, warning);
    }
    api_job_release_vectors(job);
    *is_new_name = change == GPU_CREATED;
    return status ? status : reply_with_description(job, problem);
}
