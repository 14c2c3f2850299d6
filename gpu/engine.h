/* The back end in use, with its workers and their memory. After creation, any thread. */
#pragma once

#include "gpu/inventory.h"
#include "gpu/telemetry/sampler.h"
#include "gpu/vectors/catalog.h"
#include "gpu/vectors/table.h"
#include "gpu/worker.h"

/* In place of a device id: the least busy one. */
enum { GPU_ANY_DEVICE = -1 };

enum { GPU_QUEUE_LIMIT = 4096 }; /* jobs in each lane of a device */

struct gpu_engine_options {
    const struct gpu_inventory *inventory; /* outlives the engine, as does the next */
    struct gpu_sampler *sampler;
    const struct gpu_backend *backend;
    int default_device;
    size_t memory_bytes;
    size_t vector_memory_bytes; /* for each device; 0 for half of a GPU's memory */
    size_t cores;               /* that the process may use */
    int64_t spin_ns;
    int64_t timeout_ns; /* of a job; a device that takes longer over one launch is stuck */
};

struct gpu_engine {
    struct gpu_engine_options options;
    struct gpu_pool *pool;
    struct gpu_catalog *catalog; /* of vectors */
    struct gpu_catalog *tables;
    _Atomic uint64_t last_write_order;
    _Atomic(const char *) selftest_fatal_error;
    struct gpu_error selftest_error;
    atomic_int selftest_device;
    _Atomic int64_t selftest_began_ns; /* 0 if none is running */
    int worker_count;
    struct gpu_worker *workers[]; /* by device id; the CPU has one */
};

struct gpu_engine *gpu_engine_create(const struct gpu_engine_options *options);
void gpu_engine_destroy(struct gpu_engine *engine);

/* The jobs that are waiting or running, on all devices. */
size_t gpu_engine_load(const struct gpu_engine *engine);

static inline bool gpu_engine_is_cpu(const struct gpu_engine *engine)
{
    return engine->options.backend == &GPU_CPU_BACKEND;
}
