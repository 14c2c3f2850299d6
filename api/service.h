/* What all requests share. Constant after creation, but for `stopping`. */
#pragma once

#include "api/crew.h"
#include "api/memory.h"
#include "gpu/engine.h"

struct api_service_options {
    struct gpu_engine *engine; /* outlives the service */
    size_t max_body_bytes;
    size_t crew_threads;
};

struct api_service {
    struct gpu_engine *engine;
    struct api_memory memory;
    struct api_crew *crew;
    struct api_device_pages *device_pages;
    atomic_bool stopping; /* set by the server: new jobs are refused */
};

struct api_service *api_service_create(const struct api_service_options *options);
void api_service_destroy(struct api_service *service);
