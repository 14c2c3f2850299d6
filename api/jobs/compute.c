#include "api/jobs/compute.h"

#include "api/http/media.h"
#include "api/jobs/compute_request.h"
#include "api/jobs/encode.h"
#include "api/jobs/program.h"
#include "api/jobs/references.h"
#include "api/jobs/report.h"
#include "api/jobs/residents.h"
#include "api/jobs/results.h"
#include "api/jobs/store.h"
#include "api/jobs/ttl.h"

static enum api_status choose_format(struct api_job *job, struct api_problem *problem)
{
    if (job->stored_name[0] || job->operands.into)
        job->results.is_safetensors = false;
    if (job->operands.into)
        job->options.reply_format = API_FORMAT_JSON;
    bool has_names = gpu_part_name(gpu_script_result(&job->program->script, 0))[0];
    return has_names ? api_results_choose_format(job, problem) : API_OK;
}

static bool is_plain(const struct api_job *job)
{
    return api_program_has_lone_result(job) && !api_program_has_lone_keys(job) &&
           !job->operands.into;
}

static struct base_task_runner *find_summary_runner(const struct api_job *job)
{
    return job->new_table ? job->exchange->service->table_workers.summaries : NULL;
}

static enum api_status prepare_new_table(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    return job->new_table ? api_store_prepare_table(job) : API_OK;
}

static bool is_long_to_deliver(const struct api_job *job)
{
    if (job->stored_name[0])
        return false;
    return is_plain(job) ? api_result_is_long_to_encode(job) : api_results_are_long_to_encode(job);
}

static enum api_status deliver(struct api_job *job, struct api_problem *problem)
{
    if (job->stored_name[0])
        return api_store(job, problem);
    return is_plain(job) ? api_result_encode(job, problem) : api_results_encode(job, problem);
}

static const struct api_job_action ACTIONS[] = {
    {.run = api_store_take_order},
    {.run = api_job_note_start},
    {api_compute_request_read, api_job_is_long_to_decode, .trace_name = "decode"},
    {.run = choose_format},
    API_REFERENCES_COPY_ACTION,
    API_RESIDENTS_ACTIONS,
    {api_program_plan, api_program_is_long_to_plan, .trace_name = "plan"},
    {.run = api_program_run},
    API_REFERENCES_WRITE_ACTION,
    {prepare_new_table, .find_runner = find_summary_runner},
    {deliver, is_long_to_deliver, .trace_name = "encode"},
    {.run = api_result_report},
    {0},
};

static enum api_status read_accept(struct api_job *job, struct api_problem *problem)
{
    static const char *const OFFERS[] = {API_TYPE_JSON, API_TYPE_RAW, API_TYPE_NPY,
                                         API_TYPE_SAFETENSORS};
    int choice = api_media_choose(job->exchange->request.accept, OFFERS, COUNT_OF(OFFERS), 0);
    if (choice < 0)
        return api_fail(problem, API_NOT_ACCEPTABLE, NULL,
                        "Accept must allow " API_TYPE_JSON ", " API_TYPE_RAW ", " API_TYPE_NPY
                        " or " API_TYPE_SAFETENSORS ".");
    job->results.is_safetensors = choice == COUNT_OF(OFFERS) - 1;
    return API_OK;
}

enum api_status api_compute_begin(struct api_exchange *exchange)
{
    enum api_status status = api_job_begin(exchange, ACTIONS);
    if (status)
        return status;
    struct api_job *job = exchange->state;
    status = read_accept(job, &exchange->problem);
    if (status)
        return status;
    /* The options know only the formats that every job has. */
    struct api_request request = exchange->request;
    if (job->results.is_safetensors)
        request.accept = NULL;
    status = api_ttl_take_from_query(job, &request, &exchange->problem);
    if (!status)
        status = api_job_options_init(&job->options, &request, exchange->service->engine,
                                      &job->operands, &exchange->problem);
    if (status)
        return status;
    if (job->options.request_format != API_FORMAT_JSON)
        return api_fail(&exchange->problem, API_UNSUPPORTED_MEDIA_TYPE, NULL,
                        "An expression is sent as " API_TYPE_JSON
                        ". Upload binary vectors first, with PUT /vectors/NAME.");
    job->program = gpu_program_create();
    if (!job->program)
        return api_fail_allocation(&exchange->problem);
    return api_body_init(&exchange->body, &exchange->service->memory, &exchange->request,
                         &exchange->problem);
}
