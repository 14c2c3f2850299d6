#include "api/tables/memory_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/tables/huge_pages.h"
#include "base/file.h"

/* The system frees this much in about a tenth of a millisecond. */
#define SHORT_FILE_BYTES MIB

static enum api_status fail_system(struct api_problem *problem)
{
    return api_fail(problem, API_OUT_OF_MEMORY, NULL,
                    "The system refused a file in memory: %s. Try again shortly.", strerror(errno));
}

enum api_status api_memory_file_create(struct api_service *service, struct api_memory_file **file,
                                       struct api_problem *problem)
{
    int fd = memfd_create("gpuserve-table", MFD_CLOEXEC);
    if (fd < 0)
        return fail_system(problem);
    *file = malloc(sizeof **file);
    if (!*file) {
        close(fd);
        return api_fail_allocation(problem);
    }
    **file = (struct api_memory_file){.service = service, .fd = fd};
    return API_OK;
}

static void close_file(void *context, size_t subtask)
{
    (void)subtask;
    struct api_memory_file *file = context;
    if (file->mapping)
        munmap(file->mapping, file->bytes + 1);
    close(file->fd);
    free(file);
}

void api_memory_file_destroy(struct api_memory_file *file)
{
    if (!file)
        return;
    gpu_pool_uncount(file->service->memory.pool, file->bytes + file->spare_bytes);
    file->closing = (struct base_task){.run = close_file, .context = file, .subtask_count = 1};
    if (file->bytes > SHORT_FILE_BYTES)
        base_task_runner_post(file->service->long_tasks, &file->closing);
    else
        close_file(file, 0);
}

enum api_status api_memory_file_check_fits(const struct api_service *service, size_t bytes,
                                           struct api_problem *problem)
{
    if (bytes <= service->memory.max_memory_bytes)
        return API_OK;
    return api_fail(problem, API_BODY_TOO_LARGE, NULL,
                    "The file is over the %zu bytes that max-memory allows. Start gpuserve with a "
                    "larger --max-memory.",
                    service->memory.max_memory_bytes);
}

/* Once the file reaches into another huge page, if max-memory has room for the rest of that. */
static void enlarge_last_page(struct api_memory_file *file)
{
    struct gpu_error error;
    size_t end = size_round_up(file->bytes, API_HUGE_PAGE_BYTES);
    if (gpu_pool_count(file->service->memory.pool, end - file->bytes, &error))
        return;
    file->spare_bytes = end - file->bytes;
    void *page =
        api_huge_pages_map(file->fd, end - API_HUGE_PAGE_BYTES, API_HUGE_PAGE_BYTES, PROT_READ);
    if (page == MAP_FAILED)
        return;
    api_huge_pages_merge(page);
    munmap(page, API_HUGE_PAGE_BYTES);
}

enum api_status api_memory_file_append(struct api_memory_file *file, const void *data, size_t bytes,
                                       struct api_problem *problem)
{
    struct gpu_error error;
    size_t counted_bytes = size_min(bytes, file->spare_bytes);
    size_t page_end = size_round_up(size_max(file->bytes, 1), API_HUGE_PAGE_BYTES);
    enum api_status status =
        api_memory_file_check_fits(file->service, file->bytes + bytes, problem);
    if (!status)
        status =
            api_check_gpu(gpu_pool_count(file->service->memory.pool, bytes - counted_bytes, &error),
                          &error, problem);
    if (status)
        return status;
    size_t offset = file->bytes;
    file->bytes += bytes;
    file->spare_bytes -= counted_bytes;
    errno = base_file_write(file->fd, offset, data, bytes);
    if (errno)
        return fail_system(problem);
    if (file->bytes > page_end)
        enlarge_last_page(file);
    return API_OK;
}

/* The extra byte is there because no mapping can be empty. */
const char *api_memory_file_map(struct api_memory_file *file)
{
    void *mapping = mmap(NULL, file->bytes + 1, PROT_READ, MAP_SHARED | MAP_POPULATE, file->fd, 0);
    file->mapping = mapping == MAP_FAILED ? NULL : mapping;
    return file->mapping;
}
