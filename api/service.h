/* What all requests share. Constant once requests come, but for the atomics. */
#pragma once

#include "api/formats/device/view.h"
#include "api/memory.h"
#include "api/route.h"
#include "api/tables/workers.h"
#include "api/thread_state.h"
#include "base/task_runner.h"
#include "gpu/engine.h"

struct api_service_options {
    const struct api_route *routes;
    struct gpu_engine *engine; /* outlives the service */
    size_t max_body_bytes;
    size_t background_threads;
    size_t max_event_streams;
};

struct api_service {
    const struct api_route *routes;
    struct gpu_engine *engine;
    struct api_device_view devices;
    struct api_memory memory;
    /* Each of these two has a thread for each core, so that short work never waits for long. */
    struct base_task_runner *short_tasks; /* of up to a few milliseconds */
    struct base_task_runner *long_tasks;
    struct base_task_runner *selftest_runner; /* one more, since a self-test takes seconds */
    struct api_table_workers table_workers;
    struct api_thread_state *thread_states;
    struct api_data *data;            /* NULL without a data-dir; the server opens and closes it */
    struct api_shared_folder *shared; /* NULL without shared-memory; likewise */
    uint64_t instance;                /* random, so that a client can tell a restart */
    atomic_bool leaving;  /* set by the server: /readyz fails, so that a proxy looks elsewhere */
    atomic_bool stopping; /* set by the server: new jobs are refused */
    size_t max_event_streams;
    atomic_size_t event_streams;
    _Atomic int64_t unready_since_ns; /* 0 while it is ready */
};

struct api_service *api_service_create(const struct api_service_options *options);
void api_service_destroy(struct api_service *service);

/* Before the first request. The state belongs to the service. NULL when out of memory. */
struct api_thread_state *api_service_add_thread(struct api_service *service);

/* Adds every thread's counters to `total`. */
void api_service_count(const struct api_service *service, struct api_counters *total);
