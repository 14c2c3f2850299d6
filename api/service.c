#include "api/service.h"

#include <stdlib.h>
#include <sys/random.h>

struct api_service *api_service_create(const struct api_service_options *options)
{
    struct gpu_engine *engine = options->engine;
    struct api_service *service = malloc(sizeof *service);
    if (!service)
        return NULL;
    *service = (struct api_service){
        .routes = options->routes,
        .engine = engine,
        .devices = {engine->options.inventory, engine->options.sampler,
                    engine->options.backend->name, engine},
        .memory = {engine->pool, options->max_body_bytes, engine->options.memory_bytes},
        .short_tasks = base_task_runner_create(options->background_threads),
        .long_tasks = base_task_runner_create(options->background_threads),
        .selftest_runner = base_task_runner_create(1),
        .max_event_streams = options->max_event_streams,
    };
    bool is_random =
        getrandom(&service->instance, sizeof service->instance, 0) == sizeof service->instance;
    bool has_workers = api_table_workers_init(&service->table_workers, options->background_threads);
    if (has_workers && service->short_tasks && service->long_tasks && service->selftest_runner &&
        is_random)
        return service;
    api_service_destroy(service);
    return NULL;
}

void api_service_destroy(struct api_service *service)
{
    if (!service)
        return;
    api_table_workers_fini(&service->table_workers);
    base_task_runner_destroy(service->short_tasks);
    base_task_runner_destroy(service->long_tasks);
    base_task_runner_destroy(service->selftest_runner);
    while (service->thread_states) {
        struct api_thread_state *thread_state = service->thread_states;
        service->thread_states = thread_state->next;
        for (int page = 0; page <= service->devices.inventory->count; page++) {
            api_page_release(thread_state->device_pages[page][0]);
            api_page_release(thread_state->device_pages[page][1]);
        }
        base_spares_fini(&thread_state->spare_jobs);
        free(thread_state);
    }
    free(service);
}

struct api_thread_state *api_service_add_thread(struct api_service *service)
{
    size_t pages = (size_t)service->devices.inventory->count + 1;
    struct api_thread_state *thread_state =
        calloc(1, sizeof *thread_state + pages * sizeof thread_state->device_pages[0]);
    if (thread_state) {
        thread_state->service = service;
        thread_state->next = service->thread_states;
        service->thread_states = thread_state;
    }
    return thread_state;
}

void api_service_count(const struct api_service *service, struct api_counters *total)
{
    for (const struct api_thread_state *thread_state = service->thread_states; thread_state;
         thread_state = thread_state->next)
        api_counters_merge(total, &thread_state->counters);
}
