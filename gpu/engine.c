#include "gpu/engine.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "gpu/system.h"

enum { QUEUE_LIMIT = 4096 };

/* Launches take milliseconds. A device that is this long over one is passed over, if it can be. */
#define SUSPECT_NS (250 * NS_PER_MS)
#define SELFTEST_NS (2 * NS_PER_SECOND)

static bool is_auto(const char *name)
{
    return strcasecmp(name, "auto") == 0;
}

enum gpu_status gpu_engine_choose_gpu(const struct gpu_inventory *inventory, const char *name,
                                      int *device, struct gpu_error *error)
{
    if (inventory->count == 0)
        return gpu_fail(error, GPU_UNAVAILABLE, "%s", inventory->reason.message);
    const struct gpu_device *found =
        is_auto(name) ? inventory->devices : gpu_inventory_find(inventory, name);
    if (!found)
        return gpu_fail(error, GPU_NO_SUCH_DEVICE,
                        "There is no device \"%.60s\". Use auto, an id from 0 to %d, a UUID or a "
                        "PCI bus id.",
                        name, inventory->count - 1);
    const struct gpu_device *last = &inventory->devices[inventory->count - 1];
    while (is_auto(name) && !gpu_device_is_usable(found) && found < last)
        found++;
    if (!gpu_device_is_usable(found))
        return gpu_fail(error, GPU_UNAVAILABLE, "%s", found->fault.message);
    *device = is_auto(name) ? GPU_ANY_DEVICE : found->id;
    return GPU_OK;
}

enum gpu_status gpu_engine_find_device(const struct gpu_engine *engine, const char *name,
                                       int *device, struct gpu_error *error)
{
    if (!gpu_engine_is_cpu(engine))
        return gpu_engine_choose_gpu(engine->options.inventory, name, device, error);
    if (!is_auto(name) && strcmp(name, "0") != 0)
        return gpu_fail(error, GPU_NO_SUCH_DEVICE,
                        "There is no device \"%.60s\": jobs run on the CPU here. Leave the device "
                        "out.",
                        name);
    *device = 0;
    return GPU_OK;
}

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
    engine->catalog = gpu_catalog_create();
    bool complete = engine->pool && engine->catalog;
    for (int device = 0; complete && device < count; device++) {
        size_t vector_bytes = options->vector_memory_bytes
                                  ? options->vector_memory_bytes
                                  : options->inventory->devices[device].total_memory_bytes / 2;
        engine->workers[device] = gpu_worker_create(
            &(struct gpu_worker_options){options->backend, device, QUEUE_LIMIT, options->spin_ns,
                                         vector_bytes, options->timeout_ns});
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
    for (int device = 0; device < engine->worker_count; device++)
        gpu_worker_destroy(engine->workers[device]);
    gpu_pool_destroy(engine->pool);
    free(engine);
}

static bool is_stuck(const struct gpu_engine *engine, int device)
{
    int64_t timeout_ns = engine->options.timeout_ns;
    int64_t selftest_ns = engine->selftest_began_ns;
    if (selftest_ns && engine->selftest_device == device &&
        clock_now_ns() - selftest_ns > SELFTEST_NS + timeout_ns)
        return true;
    return !gpu_engine_is_cpu(engine) && gpu_worker_busy_ns(engine->workers[device]) > timeout_ns;
}

enum gpu_status gpu_engine_check_gpu(const struct gpu_engine *engine, int device,
                                     struct gpu_error *error)
{
    const char *fatal = atomic_load(&engine->selftest_fatal_error);
    if (!fatal || engine->selftest_device != device)
        fatal = gpu_engine_is_cpu(engine) ? NULL : gpu_worker_fatal_error(engine->workers[device]);
    if (fatal)
        return gpu_fail(error, GPU_CONTEXT_LOST, "%s", fatal);
    if (is_stuck(engine, device))
        return gpu_fail(error, GPU_UNAVAILABLE,
                        "Device %d is stuck: one launch has outlasted the timeout. Use another "
                        "device, or restart gpuserve.",
                        device);
    return gpu_sampler_check_device(engine->options.sampler,
                                    &engine->options.inventory->devices[device], error);
}

static enum gpu_status check_worker(const struct gpu_engine *engine, int device,
                                    struct gpu_error *error)
{
    return gpu_engine_is_cpu(engine) ? GPU_OK : gpu_engine_check_gpu(engine, device, error);
}

/* Of the devices that work, the first or the least busy. With none, it is the first of all. */
static int choose_any(const struct gpu_engine *engine, bool by_load)
{
    int best = 0;
    size_t best_load = SIZE_MAX;
    struct gpu_error unused;
    for (int device = 0; device < engine->worker_count; device++) {
        const struct gpu_worker *worker = engine->workers[device];
        size_t load = by_load ? gpu_worker_load(worker) : 0;
        if (gpu_worker_cannot_open(worker) || (by_load && gpu_worker_busy_ns(worker) > SUSPECT_NS))
            load += (size_t)2 * QUEUE_LIMIT;
        if (load < best_load && !check_worker(engine, device, &unused)) {
            best = device;
            best_load = load;
        }
    }
    return best;
}

enum gpu_status gpu_engine_submit(struct gpu_engine *engine, int device, struct gpu_job *job,
                                  struct gpu_error *error)
{
    if (device == GPU_ANY_DEVICE)
        device = choose_any(engine, true);
    enum gpu_status status = check_worker(engine, device, error);
    return status ? status : gpu_worker_submit(engine->workers[device], job, error);
}

struct gpu_heap *gpu_engine_heap(const struct gpu_engine *engine, int device)
{
    return gpu_worker_heap(
        engine->workers[device == GPU_ANY_DEVICE ? choose_any(engine, false) : device]);
}

enum gpu_status gpu_engine_check_ready(const struct gpu_engine *engine, struct gpu_error *error)
{
    int device = gpu_engine_heap(engine, engine->options.default_device)->device;
    const char *fatal = gpu_engine_fatal_error(engine);
    if (fatal)
        return gpu_fail(error, GPU_CONTEXT_LOST, "%s", fatal);
    if (!gpu_engine_is_cpu(engine) && engine->options.inventory->had_control_node &&
        gpu_system_node_error(GPU_CONTROL_NODE))
        return gpu_fail(error, GPU_UNAVAILABLE, GPU_LOST_NODES_CAUSE " " GPU_LOST_NODES_FIX);
    if (gpu_worker_cannot_open(engine->workers[device]))
        return gpu_fail(error, GPU_UNAVAILABLE,
                        "Device %d cannot be opened. Other processes may fill or hold it: GET "
                        "/devices/%d/telemetry shows them.",
                        device, device);
    return check_worker(engine, device, error);
}

const char *gpu_engine_fatal_error(const struct gpu_engine *engine)
{
    const char *fatal = atomic_load(&engine->selftest_fatal_error);
    for (int device = 0; device < engine->worker_count && !fatal; device++)
        fatal = gpu_worker_fatal_error(engine->workers[device]);
    return fatal;
}

bool gpu_engine_begin_selftest(struct gpu_engine *engine, int device)
{
    bool is_free =
        atomic_compare_exchange_strong(&engine->selftest_began_ns, &(int64_t){0}, clock_now_ns());
    if (is_free)
        engine->selftest_device = device;
    return is_free;
}

void gpu_engine_end_selftest(struct gpu_engine *engine, enum gpu_status status,
                             const struct gpu_error *error)
{
    if (status == GPU_CONTEXT_LOST && !atomic_load(&engine->selftest_fatal_error)) {
        engine->selftest_error = *error;
        atomic_store(&engine->selftest_fatal_error, engine->selftest_error.message);
    }
    engine->selftest_began_ns = 0;
}

void gpu_engine_rescue(struct gpu_engine *engine)
{
    for (int device = 0; device < engine->worker_count; device++)
        gpu_worker_rescue(engine->workers[device]);
}

size_t gpu_engine_load(const struct gpu_engine *engine)
{
    size_t load = 0;
    for (int device = 0; device < engine->worker_count; device++)
        load += gpu_worker_load(engine->workers[device]);
    return load;
}
