#include "gpu/engine.h"

#include <stdlib.h>

struct gpu_engine *gpu_engine_create(const struct gpu_engine_options *options)
{
    int count = options->backend == &GPU_CPU_BACKEND ? 1 : options->inventory->count;
    struct gpu_engine *engine =
        calloc(1, sizeof *engine + (size_t)count * sizeof(struct gpu_worker *));
    if (!engine)
        return NULL;
    engine->options = *options;
    engine->worker_count = count;
    engine->pool = gpu_pool_create(options->backend, options->memory_bytes);
    engine->catalog = gpu_catalog_create(&GPU_VECTOR_TYPE, &engine->last_write_order);
    engine->tables = gpu_catalog_create(&GPU_TABLE_TYPE, &engine->last_write_order);
    bool complete = engine->pool && engine->catalog && engine->tables;
    for (int device = 0; complete && device < count; device++) {
        size_t vector_bytes = options->vector_memory_bytes
                                  ? options->vector_memory_bytes
                                  : options->inventory->devices[device].total_memory_bytes / 2;
        engine->workers[device] = gpu_worker_create(&(struct gpu_worker_options){
            options->backend, device, GPU_QUEUE_LIMIT, options->spin_ns, vector_bytes,
            options->timeout_ns, options->cores});
        complete = engine->workers[device] != NULL;
    }
    if (complete)
        return engine;
    gpu_engine_destroy(engine);
    return NULL;
}

void gpu_engine_destroy(struct gpu_engine *engine)
{
    if (!engine)
        return;
    gpu_catalog_destroy(engine->catalog);
    gpu_catalog_destroy(engine->tables);
    for (int device = 0; device < engine->worker_count; device++)
        gpu_worker_destroy(engine->workers[device]);
    gpu_pool_destroy(engine->pool);
    free(engine);
}

size_t gpu_engine_load(const struct gpu_engine *engine)
{
    size_t load = 0;
    for (int device = 0; device < engine->worker_count; device++)
        load += gpu_worker_load(engine->workers[device]);
    return load;
}
