#include "api/tables/workers.h"

#include <string.h>
#include <unistd.h>

/* One importer uses every core. More are there so that a small file need not wait for a large. */
enum { FEWEST_IMPORTERS = 2, MOST_IMPORTERS = 4, CORES_PER_IMPORTER = 4, SUMMARY_THREADS = 2 };

static void find_importer(char path[PATH_MAX])
{
    ssize_t bytes = readlink("/proc/self/exe", path, PATH_MAX - sizeof API_IMPORTER_NAME);
    char *slash = bytes > 0 ? memrchr(path, '/', (size_t)bytes) : NULL;
    if (slash)
        memcpy(slash + 1, API_IMPORTER_NAME, sizeof API_IMPORTER_NAME);
}

bool api_table_workers_init(struct api_table_workers *workers, size_t cores)
{
    *workers = (struct api_table_workers){
        .importers = base_task_runner_create(
            size_min(size_max(cores / CORES_PER_IMPORTER, FEWEST_IMPORTERS), MOST_IMPORTERS)),
        .summaries = base_task_runner_create(SUMMARY_THREADS),
        .memory_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    find_importer(workers->importer_path);
    return workers->importers && workers->summaries;
}

void api_table_workers_fini(struct api_table_workers *workers)
{
    base_task_runner_destroy(workers->importers);
    base_task_runner_destroy(workers->summaries);
}
