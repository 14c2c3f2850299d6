/* The threads that make and export tables. Each waits for an importer or for the device, so they
 * are apart from the other runners. Any thread. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>

#include "base/common.h"
#include "base/task_runner.h"

#define API_IMPORTER_NAME "gpuserve-import"

struct api_table_workers {
    struct base_task_runner *importers; /* each of its threads runs one importer at a time */
    struct base_task_runner *summaries; /* of the tables that jobs store */
    char importer_path[PATH_MAX];
    pthread_rwlock_t memory_lock; /* an importer that needs all the memory holds it alone */
    atomic_size_t running_importers;
    atomic_size_t failed_importers;
};

/* Even after a failure, it needs its _fini. */
MUST_CHECK bool api_table_workers_init(struct api_table_workers *workers, size_t cores);
void api_table_workers_fini(struct api_table_workers *workers);
