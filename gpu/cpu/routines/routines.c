#include "gpu/cpu/routines/routines.h"

#include "base/task_runner.h"

struct method {
    struct gpu_needs (*measure)(const struct gpu_routine *routine, struct gpu_cpu_crew crew);
    void (*take_turn)(const struct gpu_routine *routine, size_t turn, struct gpu_cpu_crew crew);
};

static const struct method METHODS[] = {
    [GPU_SORT] = {gpu_cpu_sort_measure, gpu_cpu_sort},
    [GPU_ARGSORT] = {gpu_cpu_sort_measure, gpu_cpu_sort},
    [GPU_CUMSUM] = {gpu_cpu_scan_measure, gpu_cpu_scan},
    [GPU_OFFSETS] = {gpu_cpu_scan_measure, gpu_cpu_scan},
    [GPU_WINDOW] = {gpu_cpu_window_measure, gpu_cpu_window},
    [GPU_MATVEC] = {gpu_cpu_matvec_measure, gpu_cpu_matvec},
};

void gpu_cpu_crew_share(struct gpu_cpu_crew crew, void (*run)(void *context, size_t subtask),
                        void *context, size_t subtask_count)
{
    const struct base_task task = {.run = run, .context = context, .subtask_count = subtask_count};
    base_task_runner_share(crew.helpers, task);
}

struct gpu_needs gpu_cpu_measure(const struct gpu_routine *routine, struct gpu_cpu_crew crew)
{
    return METHODS[routine->operation].measure(routine, crew);
}

void gpu_cpu_take_turn(const struct gpu_routine *routine, size_t turn, struct gpu_cpu_crew crew)
{
    METHODS[routine->operation].take_turn(routine, turn, crew);
}
