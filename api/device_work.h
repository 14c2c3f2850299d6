/* Work on a device, for the threads of tables and of the data folder, which may wait for it. */
#pragma once

#include <semaphore.h>

#include "api/exchange.h"

struct api_device_work {
    struct gpu_job job; /* the caller says what it does, its places and its demand */
    sem_t finished;
    bool is_running;
};

MUST_CHECK enum api_status api_device_work_start(struct api_device_work *work,
                                                 struct gpu_engine *engine, int device,
                                                 struct api_problem *problem);

/* Does nothing unless it is running. */
MUST_CHECK enum api_status api_device_work_finish(struct api_device_work *work,
                                                  struct api_problem *problem);

/* Expressions in which v0, v1 and so on are the numbers of `vectors`, whatever their kinds. With
 * only `vectors` set, it is empty. */
struct api_device_query {
    struct gpu_vector *vectors[GPU_MAX_RESULTS + 1];
    struct gpu_program *program; /* it has the results; the caller destroys it */
    struct gpu_error error;
    enum gpu_status status;
};

/* Adds a result. A failure waits for api_device_query_run. */
PRINTF_LIKE(2) void api_device_query_add(struct api_device_query *query, const char *format, ...);

MUST_CHECK enum api_status api_device_query_run(struct api_exchange *exchange,
                                                struct api_device_query *query);
