/* Routines on the host. A lane's thread calls these, with the same crew for every turn. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "gpu/steps/routine.h"

struct base_task_runner;

struct gpu_cpu_crew {
    struct base_task_runner *helpers; /* NULL for a single core */
    size_t cores;
};

/* base_task_runner_share, for C++, which cannot read that function's header. */
void gpu_cpu_crew_share(struct gpu_cpu_crew crew, void (*run)(void *context, size_t subtask),
                        void *context, size_t subtask_count);

/* For any routine. */
struct gpu_needs gpu_cpu_measure(const struct gpu_routine *routine, struct gpu_cpu_crew crew);
void gpu_cpu_take_turn(const struct gpu_routine *routine, size_t turn, struct gpu_cpu_crew crew);

/* SORT and ARGSORT */
struct gpu_needs gpu_cpu_sort_measure(const struct gpu_routine *routine, struct gpu_cpu_crew crew);
void gpu_cpu_sort(const struct gpu_routine *routine, size_t turn, struct gpu_cpu_crew crew);

/* CUMSUM and OFFSETS */
struct gpu_needs gpu_cpu_scan_measure(const struct gpu_routine *routine, struct gpu_cpu_crew crew);
void gpu_cpu_scan(const struct gpu_routine *routine, size_t turn, struct gpu_cpu_crew crew);

struct gpu_needs gpu_cpu_window_measure(const struct gpu_routine *routine,
                                        struct gpu_cpu_crew crew);
void gpu_cpu_window(const struct gpu_routine *routine, size_t turn, struct gpu_cpu_crew crew);

struct gpu_needs gpu_cpu_matvec_measure(const struct gpu_routine *routine,
                                        struct gpu_cpu_crew crew);
void gpu_cpu_matvec(const struct gpu_routine *routine, size_t turn, struct gpu_cpu_crew crew);

#ifdef __cplusplus
}
#endif
