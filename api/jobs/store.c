#include "api/jobs/store.h"

#include <stdlib.h>
#include <string.h>

#include "api/http/document.h"
#include "api/http/media.h"
#include "api/jobs/compute_names.h"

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
        json_array_append_new(warnings,
                              json_sprintf("Nothing was stored: a later request wrote or deleted "
                                           "%s while this one ran, and its change stands.",
                                           name));
    if (job->warning)
        json_array_append_new(warnings, json_string(job->warning));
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
        "{s:s, s:s, s:I, s:o, s:I, s:o*, s:o*, s:o*}", "name", job->stored_name, "dtype",
        gpu_dtype_name(vector->dtype), "length", (json_int_t)vector->length, "device",
        is_cpu ? json_null() : json_integer(vector->heap->device), "bytes",
        (json_int_t)gpu_vector_bytes(vector), "condition",
        vector->is_condition ? json_true() : NULL, "stored",
        change == GPU_OVERTAKEN ? json_false() : NULL, "warnings", list_warnings(job, change)));
}

enum api_status api_store_result(struct api_job *job, bool *is_new_name,
                                 struct api_problem *problem)
{
    struct api_exchange *exchange = job->exchange;
    struct gpu_vector *vector = job->places[GPU_RESULT_PLACE].vector;
    /* First, so that nothing can fail once the vector is stored. */
    char *description = describe(job, vector, GPU_CREATED);
    if (!description)
        return api_fail_allocation(problem);
    struct gpu_error error;
    enum gpu_change change = GPU_NOT_FOUND;
    enum api_status status = api_check_gpu(
        gpu_catalog_put(exchange->service->engine->catalog, job->stored_name, &vector->entry,
                        job->write_order, api_version_condition(exchange), &change, &error),
        &error, problem);
    if (change == GPU_CONDITION_FAILED)
        status = api_version_fail(exchange, job->stored_name);
    if (status || change == GPU_OVERTAKEN) {
        free(description);
        description = status ? NULL : describe(job, vector, change);
    } else {
        job->etag = api_version_etag(exchange->service, vector->entry.version);
        api_reply_add_header(&exchange->reply, "ETag", job->etag.text);
    }
    api_job_release_vectors(job);
    *is_new_name = change == GPU_CREATED;
    return status ? status
                  : api_reply_take_text(&exchange->reply, API_TYPE_JSON, description, problem);
}
