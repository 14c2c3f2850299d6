#include "gpu/cost.h"

enum {
    SMALL_COST = 1 << 19, /* under a millisecond on one CPU core */
    SMALL_STAGES = 8,
    LINK_WEIGHT = 32, /* of an element that crosses between the host and a GPU */
};

static double estimate_later_passes(const struct gpu_program *program)
{
    double total = 0;
    for (size_t stage = program ? program->stage + 1 : 0;
         program && stage < program->plan.stage_count; stage++)
        total += gpu_program_stage_cost(program, stage) *
                 (double)gpu_program_stage_length(program, stage);
    return total;
}

static bool is_short(const struct gpu_pass *pass, size_t length)
{
    return length <= GPU_SMALL_VECTOR_BYTES / gpu_pass_value_bytes(pass);
}

bool gpu_cost_is_small(const struct gpu_job *job)
{
    const struct gpu_program *program = job->program;
    bool is_small =
        is_short(job->pass, job->length) && (!program || program->plan.stage_count <= SMALL_STAGES);
    for (size_t stage = 0; is_small && program && stage < program->plan.stage_count; stage++)
        is_small =
            is_short(&program->plan.stages[stage].pass, gpu_program_stage_length(program, stage));
    return is_small &&
           gpu_pass_cost(job->pass) * (double)job->length + estimate_later_passes(program) <=
               SMALL_COST;
}

struct gpu_cost gpu_cost_estimate(const struct gpu_job *job, const struct gpu_backend *backend)
{
    struct gpu_cost cost = {gpu_pass_cost(job->pass), estimate_later_passes(job->program)};
    for (size_t number = 0; backend->pin && number < job->pass->place_count; number++) {
        if (job->places[number].buffer)
            cost.per_element += LINK_WEIGHT;
    }
    return cost;
}
