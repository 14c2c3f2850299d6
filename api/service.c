#include "api/service.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

struct api_service *api_service_create(const struct api_service_options *options)
{
    struct gpu_engine *engine = options->engine;
    struct api_service *service = malloc(sizeof *service);
    if (!service)
        return NULL;
    *service = (struct api_service){
        .engine = engine,
        .devices = {engine->options.inventory, engine->options.sampler,
                    engine->options.backend->name, engine},
        .memory = {engine->pool, options->max_body_bytes, engine->options.memory_bytes},
        .crew = api_crew_create(options->crew_threads),
        .tester = api_crew_create(1),
        .max_event_streams = options->max_event_streams,
    };
    uint64_t instance = 0;
    bool is_random = getrandom(&instance, sizeof instance, 0) == sizeof instance;
    snprintf(service->instance, sizeof service->instance, "%016" PRIx64, instance);
    if (service->crew && service->tester && is_random)
        return service;
    api_service_destroy(service);
    return NULL;
}

void api_service_destroy(struct api_service *service)
{
    if (!service)
        return;
    api_crew_destroy(service->crew);
    api_crew_destroy(service->tester);
    while (service->desks) {
        struct api_desk *desk = service->desks;
        service->desks = desk->next;
        for (int page = 0; page <= service->devices.inventory->count; page++) {
            free(desk->device_pages[page][0].text);
            free(desk->device_pages[page][1].text);
        }
        free(desk);
    }
    free(service);
}

struct api_desk *api_service_add_desk(struct api_service *service)
{
    size_t pages = (size_t)service->devices.inventory->count + 1;
    struct api_desk *desk = calloc(1, sizeof *desk + pages * sizeof desk->device_pages[0]);
    if (desk) {
        desk->service = service;
        desk->next = service->desks;
        service->desks = desk;
    }
    return desk;
}

void api_service_count(const struct api_service *service, struct api_tally *total)
{
    for (const struct api_desk *desk = service->desks; desk; desk = desk->next)
        api_tally_merge(total, &desk->tally);
}
