#include "api/jobs/table_upload.h"

#include "api/jobs/import.h"
#include "api/jobs/store.h"
#include "api/jobs/ttl.h"
#include "api/resources/vectors.h"
#include "base/text.h"

struct table_upload {
    struct api_job job;
    struct api_import import;
};
_Static_assert(sizeof(struct table_upload) <= API_JOB_STATE_BYTES, "it fits the exchange's state");

static enum api_status import(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    enum api_status status =
        api_import_table(&CONTAINER_OF(job, struct table_upload, job)->import, job);
    return status ? status : api_store_prepare_table(job);
}

static const struct api_job_action ACTIONS[] = {
    {.run = api_store_take_order},
    {import, .trace_name = "import", .find_runner = api_job_find_importers},
    {.run = api_store},
    {0},
};

static enum api_status read_options(struct table_upload *upload, struct api_problem *problem)
{
    struct api_exchange *exchange = upload->job.exchange;
    const struct gpu_engine *engine = exchange->service->engine;
    struct api_request request = exchange->request;
    enum api_status status = api_import_take_options(&upload->import, &request, problem);
    if (!status)
        status = api_ttl_take_from_query(&upload->job, &request, problem);
    upload->job.options.device = engine->options.default_device;
    for (size_t index = 0; index < request.parameter_count && !status; index++) {
        const struct api_parameter *parameter = &request.parameters[index];
        if (strcmp(parameter->name, "device") == 0)
            status = api_job_options_name_device(&upload->job.options, engine, parameter->value,
                                                 problem);
        else
            status = api_fail(
                problem, API_UNKNOWN_FIELD, parameter->name,
                "The query parameter \"%.60s\" is unknown. A table takes columns, "
                "types, separator, decimal, skip, header, dates, encoding, device and ttl.",
                parameter->name);
    }
    return status;
}

enum api_status api_table_upload_begin(struct api_exchange *exchange)
{
    enum api_status status = api_vectors_check_name(exchange->id, "name", &exchange->problem);
    if (!status)
        status = api_job_begin(exchange, ACTIONS);
    if (status)
        return status;
    struct table_upload *upload = exchange->state;
    TEXT_SET(upload->job.stored_name, "%s", exchange->id);
    status = read_options(upload, &exchange->problem);
    if (!status)
        status = api_store_check_conditions_early(exchange, exchange->service->engine->tables);
    return status ? status : api_import_open(&upload->import, exchange);
}

// NOLINTNEXTLINE(readability-non-const-parameter): a route's `receive` has this type.
enum api_status api_table_upload_receive(struct api_exchange *exchange, const char *data,
                                         size_t *bytes)
{
    struct table_upload *upload = exchange->state;
    return api_memory_file_append(upload->import.file, data, *bytes, &exchange->problem);
}

void api_table_upload_end(void *state)
{
    struct table_upload *upload = state;
    api_import_fini(&upload->import);
    api_job_end(&upload->job);
}
