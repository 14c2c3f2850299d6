#include "api/jobs/store.h"

#include <stdlib.h>
#include <string.h>

#include "api/data/early_save.h"
#include "api/formats/keeping.h"
#include "api/http/document.h"
#include "api/http/media.h"
#include "api/jobs/compute_names.h"
#include "api/tables/description.h"
#include "api/tables/summary.h"
#include "base/text.h"

#define OVERTAKEN                                                                                  \
    "Nothing was stored: a later request wrote or deleted %s while this one ran, and its change "  \
    "stands."

static enum api_status check_conditions(struct api_exchange *exchange, struct gpu_catalog *catalog,
                                        const char *name)
{
    struct gpu_entry *entry = gpu_catalog_find(catalog, name);
    enum api_conditions conditions = api_version_judge(&exchange->request, entry);
    gpu_catalog_release(catalog, entry);
    return conditions ? api_version_fail(exchange, gpu_catalog_noun(catalog), name) : API_OK;
}

enum api_status api_store_check_conditions_early(struct api_exchange *exchange,
                                                 struct gpu_catalog *catalog)
{
    return exchange->request.expects_continue ? check_conditions(exchange, catalog, exchange->id)
                                              : API_OK;
}

bool api_store_is_durable(const struct api_job *job)
{
    return job->exchange->service->data && !job->ttl_ns;
}

enum api_status api_store_take_order(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    job->change.order = gpu_catalog_take_order(job->exchange->service->engine->catalog);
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

static json_t *pack_ttl(int64_t ttl_ns)
{
    if (ttl_ns % NS_PER_SECOND)
        return json_real((double)ttl_ns / NS_PER_SECOND);
    return ttl_ns ? json_integer(ttl_ns / NS_PER_SECOND) : NULL;
}

static char *describe_vector(const struct api_job *job, enum gpu_change change)
{
    struct gpu_vector *vector = job->places[GPU_RESULT_PLACE].vector;
    struct api_keeping keeping = api_keeping_of_vector(vector);
    bool is_cpu = gpu_engine_is_cpu(job->exchange->service->engine);
    return api_document_print(json_pack(
        "{s:s, s:s, s:I, s:s*, s:o, s:I, s:o*, s:b, s:b, s:o*, s:o*, s:o*}", "name",
        job->stored_name, "dtype", gpu_dtype_name(vector->dtype), "length",
        (json_int_t)vector->length, "kind",
        vector->kind ? GPU_COLUMN_KIND_NAMES[vector->kind] : NULL, "device",
        is_cpu ? json_null() : json_integer(vector->heap->device), "bytes",
        (json_int_t)gpu_vector_bytes(vector), "condition",
        vector->is_condition ? json_true() : NULL, "durable",
        keeping.is_durable && change != GPU_OVERTAKEN, "loaded", keeping.is_loaded, "ttl_seconds",
        pack_ttl(keeping.ttl_ns), "stored", change == GPU_OVERTAKEN ? json_false() : NULL,
        "warnings", list_warnings(job, change)));
}

static char *describe_table(const struct api_job *job, enum gpu_change change)
{
    char warning[sizeof OVERTAKEN + GPU_MAX_NAME_BYTES];
    TEXT_SET(warning, OVERTAKEN, job->stored_name);
    return api_table_description_print(&(struct api_table_description){
        job->exchange->service->engine, job->new_table, job->stored_name,
        change == GPU_OVERTAKEN ? warning : NULL});
}

static bool stores_table(const struct api_job *job)
{
    return job->change.catalog == job->exchange->service->engine->tables;
}

/* It comes before the change, so that nothing can fail once that has taken effect. */
static enum api_status describe(struct api_job *job, enum gpu_change change)
{
    struct gpu_entry *entry = job->change.entry =
        stores_table(job) ? &job->new_table->entry : &job->places[GPU_RESULT_PLACE].vector->entry;
    entry->ttl_ns = job->ttl_ns;
    free(job->description);
    job->description = (stores_table(job) ? describe_table : describe_vector)(job, change);
    return job->description ? API_OK : api_fail_allocation(&job->exchange->problem);
}

static enum api_status save_vector(struct api_job *job, struct api_save *save)
{
    struct api_draft draft = {0};
    enum api_status status =
        job->early_save ? api_early_save_take(job->early_save, &draft, save->problem) : API_OK;
    if (draft.saved)
        save->folder = api_folder_retain(api_saved_of(&draft.saved->entry)->folder);
    if (!status)
        return api_save_vector(save, &job->places[GPU_RESULT_PLACE].vector, draft);
    gpu_vector_release(draft.saved);
    return status;
}

static enum api_status conclude(struct api_job *job)
{
    enum api_status status = API_OK;
    if (job->change.outcome == GPU_OVERTAKEN)
        status = describe(job, GPU_OVERTAKEN);
    else if (job->change.outcome < GPU_NOT_FOUND)
        job->etag = api_version_etag(job->change.entry);
    api_job_release_vectors(job);
    return status;
}

/* The job lets go of its vectors first, since the value that it replaces may be among them. */
static enum api_status commit(struct api_exchange *exchange)
{
    struct api_job *job = exchange->state;
    enum api_status status = api_change_commit(&job->change, exchange);
    status = status ? status : conclude(job);
    api_job_release_vectors(job);
    api_change_remove_retired(&job->change);
    return status;
}

static enum api_status save_and_commit(struct api_exchange *exchange)
{
    struct api_job *job = exchange->state;
    struct api_save save = {exchange->service->data, job->stored_name, job->change.order,
                            &exchange->demand, .problem = &exchange->problem};
    enum api_status status =
        stores_table(job) ? api_save_table(&save, job->new_table) : save_vector(job, &save);
    if (!status)
        status = describe(job, GPU_CREATED);
    if (!status)
        status = commit(exchange);
    api_job_release_vectors(job);
    api_folder_release_and_wait(save.folder);
    return status;
}

static enum api_status begin_change(struct api_job *job)
{
    struct api_exchange *exchange = job->exchange;
    const struct api_data *data = exchange->service->data;
    job->change.name = job->stored_name;
    enum api_status status = api_change_begin(&job->change, exchange);
    if (status)
        return status;
    if (api_store_is_durable(job)) {
        exchange->holds_vectors = true;
        status = check_conditions(exchange, job->change.catalog, job->stored_name);
        return status ? status : api_exchange_post(exchange, data->writers, save_and_commit);
    }
    status = job->description ? API_OK : describe(job, GPU_CREATED);
    if (!status)
        status = api_change_try(&job->change, exchange);
    if (status)
        return status;
    return job->change.is_decided ? conclude(job)
                                  : api_exchange_post(exchange, data->removers, commit);
}

enum api_status api_store(struct api_job *job, struct api_problem *problem)
{
    struct api_change *change = &job->change;
    if (!change->catalog)
        change->catalog = job->exchange->service->engine->catalog;
    enum api_status status = change->is_decided ? API_OK : begin_change(job);
    if (status)
        return status;
    if (change->outcome == GPU_CONDITION_FAILED)
        return api_version_fail(job->exchange, gpu_catalog_noun(change->catalog), job->stored_name);
    if (change->outcome != GPU_OVERTAKEN)
        api_reply_add_header(&job->exchange->reply, "ETag", job->etag.text);
    if (change->outcome == GPU_CREATED && !job->program)
        job->exchange->reply.status = 201;
    char *description = job->description;
    job->description = NULL;
    return api_reply_take_text(&job->exchange->reply, API_TYPE_JSON, description, problem);
}

enum api_status api_store_prepare_table(struct api_job *job)
{
    job->change.catalog = job->exchange->service->engine->tables;
    enum api_status status = api_table_summarise(job->exchange, job->new_table);
    return status || api_store_is_durable(job) ? status : describe(job, GPU_CREATED);
}
