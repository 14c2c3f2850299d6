#include "api/jobs/residents.h"

#include "api/data/data.h"
#include "api/data/load.h"
#include "api/resources/tables.h"

enum api_status api_residents_use_table(struct api_job *job, const char *name, const char *field)
{
    enum api_status status = api_tables_find(job->exchange, name, field, &job->table);
    if (!status)
        gpu_entry_begin_use(&job->table->entry);
    return status;
}

enum api_status api_residents_pin(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    if (job->uses.count > 0 || job->table)
        api_room_enter(&job->room, job->exchange);
    api_uses_pin(&job->uses);
    return API_OK;
}

struct base_task_runner *api_residents_find_readers(const struct api_job *job)
{
    return api_uses_are_loaded(&job->uses) ? NULL : job->exchange->service->data->readers;
}

static void take_loaded(struct gpu_place *place)
{
    struct gpu_vector *vector = place->vector;
    if (vector) {
        place->vector = gpu_vector_retain(gpu_vector_loaded(vector));
        gpu_vector_release(vector);
    }
}

enum api_status api_residents_load(struct api_job *job, struct api_problem *problem)
{
    (void)problem;
    if (job->uses.saved_count == 0)
        return API_OK;
    api_room_enter(&job->room, job->exchange);
    enum api_status status = api_uses_are_loaded(&job->uses)
                                 ? API_OK
                                 : api_data_load(job->exchange, &job->uses, job->table);
    if (status)
        return status;
    take_loaded(&job->places[1]);
    struct gpu_program *program = job->program;
    for (size_t name = 0; program && name < program->script.name_count; name++) {
        take_loaded(&program->buffers[name]);
        if (program->buffers[name].vector)
            program->meanings[name].labels = program->buffers[name].vector->labels;
    }
    return API_OK;
}
