/* What all requests share. Constant once requests come, but for the atomics. */
#pragma once

#include "api/crew.h"
#include "api/desk.h"
#include "api/formats/device/view.h"
#include "api/memory.h"
#include "gpu/engine.h"

struct api_service_options {
    struct gpu_engine *engine; /* outlives the service */
    size_t max_body_bytes;
    size_t crew_threads;
    size_t max_event_streams;
};

struct api_service {
    struct gpu_engine *engine;
    struct api_device_view devices;
    struct api_memory memory;
    struct api_crew *crew;
    struct api_crew *tester; /* for self-tests, which would keep one of the crew for seconds */
    struct api_desk *desks;
    char instance[17];    /* random, so that a client can tell a restart */
    atomic_bool leaving;  /* set by the server: /readyz fails, so that a proxy looks elsewhere */
    atomic_bool stopping; /* set by the server: new jobs are refused */
    size_t max_event_streams;
    atomic_size_t event_streams;
    _Atomic int64_t unready_since_ns; /* 0 while it is ready */
};

struct api_service *api_service_create(const struct api_service_options *options);
void api_service_destroy(struct api_service *service);

/* Before the first request. The desk belongs to the service. NULL when out of memory. */
struct api_desk *api_service_add_desk(struct api_service *service);

/* Adds every desk's tally to `total`. */
void api_service_count(const struct api_service *service, struct api_tally *total);
