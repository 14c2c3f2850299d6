/* The back end in use, with its workers and their memory. After creation, any thread. */
#pragma once

#include "gpu/inventory.h"
#include "gpu/telemetry/sampler.h"
#include "gpu/vectors/catalog.h"
#include "gpu/worker.h"

/* In place of a device id: the least busy one. */
enum { GPU_ANY_DEVICE = -1 };

struct gpu_engine_options {
    const struct gpu_inventory *inventory; /* outlives the engine, as does the next */
    struct gpu_sampler *sampler;
    const struct gpu_backend *backend;
    int default_device;
    size_t memory_bytes;
    size_t vector_memory_bytes; /* for each device; 0 for half of a GPU's memory */
    int64_t spin_ns;
    int64_t timeout_ns; /* of a job; a device that takes longer over one launch is stuck */
};

struct gpu_engine {
    struct gpu_engine_options options;
    struct gpu_pool *pool;
    struct gpu_catalog *catalog;
    _Atomic(const char *) selftest_fatal_error;
    struct gpu_error selftest_error;
    atomic_int selftest_device;
    _Atomic int64_t selftest_began_ns; /* 0 if none is running */
    int worker_count;
    struct gpu_worker *workers[]; /* by device id; the CPU has one */
};

/* Resolves `name`, a device's id or "auto", to a GPU that can run jobs, or says why not. */
MUST_CHECK enum gpu_status gpu_engine_choose_gpu(const struct gpu_inventory *inventory,
                                                 const char *name, int *device,
                                                 struct gpu_error *error);

struct gpu_engine *gpu_engine_create(const struct gpu_engine_options *options);
void gpu_engine_destroy(struct gpu_engine *engine);

/* As gpu_engine_choose_gpu, for the back end in use. The CPU answers to "0" and "auto". */
MUST_CHECK enum gpu_status gpu_engine_find_device(const struct gpu_engine *engine, const char *name,
                                                  int *device, struct gpu_error *error);

/* See gpu_worker_submit. */
MUST_CHECK enum gpu_status gpu_engine_submit(struct gpu_engine *engine, int device,
                                             struct gpu_job *job, struct gpu_error *error);

/* Where a new vector goes. For GPU_ANY_DEVICE, that is the first device that works. */
struct gpu_heap *gpu_engine_heap(const struct gpu_engine *engine, int device);

/* Fails if that GPU cannot run a kernel now, whichever back end is in use. */
MUST_CHECK enum gpu_status gpu_engine_check_gpu(const struct gpu_engine *engine, int device,
                                                struct gpu_error *error);

/* Fails if a job that names no device cannot run. */
MUST_CHECK enum gpu_status gpu_engine_check_ready(const struct gpu_engine *engine,
                                                  struct gpu_error *error);

/* The error that only a new process cures, or NULL. */
const char *gpu_engine_fatal_error(const struct gpu_engine *engine);

/* Around a self-test, which may hang or lose the context as a job may. The first is false if one is
 * running already. */
MUST_CHECK bool gpu_engine_begin_selftest(struct gpu_engine *engine, int device);
void gpu_engine_end_selftest(struct gpu_engine *engine, enum gpu_status status,
                             const struct gpu_error *error);

/* See gpu_worker_rescue. */
void gpu_engine_rescue(struct gpu_engine *engine);

/* The jobs that are waiting or running, on all devices. */
size_t gpu_engine_load(const struct gpu_engine *engine);

static inline bool gpu_engine_is_cpu(const struct gpu_engine *engine)
{
    return engine->options.backend == &GPU_CPU_BACKEND;
}
