#include "api/device_work.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/placement.h"

static void on_finished(struct base_message *message)
{
    sem_post(&CONTAINER_OF(message, struct api_device_work, job.message)->finished);
}

enum api_status api_device_work_start(struct api_device_work *work, struct gpu_engine *engine,
                                      int device, struct api_problem *problem)
{
    if (api_check_wanted(work->job.demand, problem))
        return problem->status;
    work->job.message.handle = on_finished;
    sem_init(&work->finished, 0, 0);
    struct gpu_error error;
    enum gpu_status status = gpu_engine_submit(engine, device, &work->job, &error);
    work->is_running = !status;
    return api_check_gpu(status, &error, problem);
}

enum api_status api_device_work_finish(struct api_device_work *work, struct api_problem *problem)
{
    if (!work->is_running)
        return API_OK;
    while (sem_wait(&work->finished) != 0)
        continue;
    sem_destroy(&work->finished);
    work->is_running = false;
    return api_check_gpu(work->job.status, &work->job.error, problem);
}

void api_device_query_add(struct api_device_query *query, const char *format, ...)
{
    char text[96];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!query->program && !query->status)
        query->program = gpu_program_create();
    if (!query->status)
        query->status =
            query->program ? gpu_script_add_result(&query->program->script, "", text, &query->error)
                           : gpu_fail_allocation(&query->error);
}

static enum gpu_status plan(struct api_device_query *query, const struct api_memory *memory)
{
    struct gpu_program *program = query->program;
    enum gpu_status status = gpu_program_begin_binding(program, &query->error);
    for (size_t name = 0; name < program->script.name_count && !status; name++) {
        struct gpu_vector *vector =
            query->vectors[strtoul(program->script.names[name].text + 1, NULL, 10)];
        gpu_program_bind(program, name,
                         (struct gpu_binding){{.is_vector = true,
                                               .is_condition = vector->dtype == GPU_BOOL,
                                               .dtype = vector->dtype,
                                               .length = vector->length},
                                              {.vector = gpu_vector_retain(vector)}});
    }
    if (!status)
        status =
            gpu_program_plan(program, (struct gpu_default_dtype){.follows_numpy = true},
                             (struct gpu_program_memory){query->vectors[0]->heap, memory->pool,
                                                         memory->max_memory_bytes, false, false},
                             &query->error);
    return status ? status : gpu_program_start(program, &query->error);
}

enum api_status api_device_query_run(struct api_exchange *exchange, struct api_device_query *query)
{
    struct api_device_work work = {.job.demand = &exchange->demand};
    enum api_status status =
        api_check_gpu(query->status ? query->status : plan(query, &exchange->service->memory),
                      &query->error, &exchange->problem);
    if (status)
        return status;
    gpu_job_set_program(&work.job, query->program);
    status = api_device_work_start(&work, exchange->service->engine,
                                   query->vectors[0]->heap->device, &exchange->problem);
    if (!status)
        status = api_device_work_finish(&work, &exchange->problem);
    return status ? status
                  : api_check_gpu(gpu_program_advance(query->program, &query->error), &query->error,
                                  &exchange->problem);
}
