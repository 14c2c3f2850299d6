/* Work on a table's device, for the threads of api/tables/workers.h, which may wait for it. A
 * failure fills the exchange's problem. */
#pragma once

#include <semaphore.h>

#include "api/exchange.h"

struct api_device_work {
    struct gpu_job job; /* the caller says what it does, and its places */
    sem_t finished;
    bool is_running;
};

MUST_CHECK enum api_status api_device_work_start(struct api_exchange *exchange, int device,
                                                 struct api_device_work *work);

/* Does nothing unless it is running. */
MUST_CHECK enum api_status api_device_work_finish(struct api_exchange *exchange,
                                                  struct api_device_work *work);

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
