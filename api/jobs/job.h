/* The one path that every job takes. A route lists its actions, its own and those shared here, and
 * the job goes through them once. One thread at a time owns it: the connection's, a background
 * thread, or the worker. */
#pragma once

#include "api/data/change.h"
#include "api/data/room.h"
#include "api/data/uses.h"
#include "api/exchange.h"
#include "api/formats/json/result.h"
#include "api/jobs/headers.h"
#include "api/jobs/options.h"
#include "api/jobs/results_state.h"
#include "api/resources/vector_version.h"

struct api_job {
    struct gpu_job work;
    struct api_operands operands;
    struct gpu_place places[GPU_READY_MADE_PLACES]; /* it holds a reference to each vector there */

    struct api_exchange *exchange;
    const struct api_job_action *next_action;
    struct api_codec codec;
    int64_t received_ns;
    struct api_job_options options;
    struct gpu_buffer inputs;    /* where they are not the operands */
    struct gpu_program *program; /* owned, or NULL */
    struct gpu_default_dtype default_dtype;
    char stored_name[GPU_MAX_NAME_BYTES + 1]; /* "" if the result is the reply */
    int64_t ttl_ns;                           /* of what it stores, or 0 */
    struct api_change change;
    struct api_early_save *early_save; /* owned, or NULL */
    struct api_uses uses;
    struct api_room_ticket room;
    bool must_wait_for_room;
    struct api_job_start *start; /* to begin again from; owned, or NULL */
    struct gpu_table *table; /* whose columns are in scope; it holds this and the next, or NULL */
    struct gpu_table *new_table;
    char *description; /* of what it stores; owned */

    struct api_json_result json_result;
    struct api_results results;
    struct api_job_headers headers;
    struct api_etag etag;
    char *npy_header;
    char *warning; /* owned, or NULL */
};

/* One that returns API_PENDING is called again after the exchange's `wake`. A list of them ends in
 * a zeroed one. */
struct api_job_action {
    enum api_status (*run)(struct api_job *job, struct api_problem *problem);
    bool (*is_long)(const struct api_job *job); /* for an HTTP thread; NULL for never */
    const char *trace_name;                     /* NULL for none */
    /* In place of `is_long`, for an action that waits. NULL if this job's need not. */
    struct base_task_runner *(*find_runner)(const struct api_job *job);
    bool may_run_again; /* after it has failed for lack of vector memory */
};

/* A route may keep more state of its own after the job. */
#define API_JOB_STATE_BYTES (sizeof(struct api_job) + 256)

/* Makes the exchange's state, which is zeroed and starts with the job. */
MUST_CHECK enum api_status api_job_begin(struct api_exchange *exchange,
                                         const struct api_job_action *actions);

/* The same, for a request with a body. It also reads the options. */
MUST_CHECK enum api_status api_job_begin_with_options(struct api_exchange *exchange,
                                                      const struct api_job_action *actions);

enum api_status api_job_answer(struct api_exchange *exchange);
void api_job_end(void *state);

/* Once the device is done with them, so that a slow reader of the reply keeps none alive. */
void api_job_release_vectors(struct api_job *job);

/* Returns API_PENDING once the device has the work. */
MUST_CHECK enum api_status api_job_submit(struct api_job *job, struct api_problem *problem);

/* For an action that reads the body, and the shared files that it names. */
bool api_job_is_long_to_decode(const struct api_job *job);

struct base_task_runner *api_job_find_importers(const struct api_job *job);

/* Actions. */
enum api_status api_job_take_device_from_body(struct api_job *job, struct api_problem *problem);
/* Sets `warning` for a raw body that resembles another format. */
enum api_status api_job_warn_of_format(struct api_job *job, struct api_problem *problem);
/* With a data folder, it notes the job and its short body. If a later action lacks vector memory
 * that other jobs hold, the job then waits, and goes on from here with a new program. */
enum api_status api_job_note_start(struct api_job *job, struct api_problem *problem);
/* Submits the work, and when it is back gives its outcome. */
enum api_status api_job_run(struct api_job *job, struct api_problem *problem);
