#include "api/service.h"

#include <stdlib.h>

#include "api/resources/devices.h"

struct api_service *api_service_create(const struct api_service_options *options)
{
    struct gpu_engine *engine = options->engine;
    struct api_service *service = malloc(sizeof *service);
    if (!service)
        return NULL;
    *service = (struct api_service){
        .engine = engine,
        .memory = {engine->pool, options->max_body_bytes, engine->options.memory_bytes},
        .crew = api_crew_create(options->crew_threads),
        .device_pages =
            api_device_pages_create(engine->options.inventory, engine->options.backend->name),
    };
    if (service->crew && service->device_pages)
        return service;
    api_service_destroy(service);
    return NULL;
}

void api_service_destroy(struct api_service *service)
{
    if (!service)
        return;
    api_crew_destroy(service->crew);
    api_device_pages_destroy(service->device_pages);
    free(service);
}
