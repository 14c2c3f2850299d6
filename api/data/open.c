#include "api/data/open.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "api/data/restore.h"
#include "api/data/survey.h"
#include "base/file.h"
#include "base/text.h"

#define NEW_FORMAT_FILE "format.new"

enum { WRITERS = 4, READERS = 8, REMOVERS = 2, FEWEST_HELPERS = 4, MOST_HELPERS = 16 };

static bool succeeds(int error, const char *action, struct gpu_error *message)
{
    if (error)
        gpu_fail(message, GPU_FAILED, "It cannot be %s: %s.", action, strerror(error));
    return !error;
}

static bool open_and_lock(struct api_data *data, struct gpu_error *error)
{
    int make_error = mkdir(data->path, 0700) ? errno : 0;
    data->fd = open(data->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (data->fd < 0)
        return errno == ENOENT ? succeeds(make_error ? make_error : ENOENT, "created", error)
                               : succeeds(errno, "opened", error);
    if (flock(data->fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return succeeds(errno, "locked", error);
    gpu_fail(error, GPU_FAILED,
             "It is locked, since another gpuserve uses it. Stop that one, or give each its own.");
    return false;
}

static bool check_version(int64_t version, struct gpu_error *error)
{
    if (version == API_UNREADABLE_FORMAT_FILE)
        gpu_fail(error, GPU_FAILED,
                 "Its " API_FORMAT_FILE " cannot be read, or is not gpuserve's. Check who may read "
                 "that file, restore it from a backup, or use another folder.");
    else if (version > API_DATA_VERSION)
        gpu_fail(error, GPU_FAILED,
                 "It has format version %lld, which is newer than this gpuserve's %d. Upgrade, or "
                 "use another folder.",
                 (long long)version, API_DATA_VERSION);
    return version != API_UNREADABLE_FORMAT_FILE && version <= API_DATA_VERSION;
}

/* Returns 0 or an errno. The folder may be new too, so its own name is synced first. Some parents
 * cannot be, but then somebody else made the folder. */
static int write_format_file(int folder_fd)
{
    char text[64];
    TEXT_SET(text, "{\"format\": \"gpuserve\", \"version\": %d}\n", API_DATA_VERSION);
    int error = api_folder_sync(folder_fd, "..");
    if (error && error != EACCES && error != EROFS && error != EINVAL)
        return error;
    int fd = openat(folder_fd, NEW_FORMAT_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    error = base_file_write(fd, 0, text, strlen(text));
    if (!error && (fsync(fd) || renameat(folder_fd, NEW_FORMAT_FILE, folder_fd, API_FORMAT_FILE)))
        error = errno;
    close(fd);
    return error;
}

/* After a kill, what this start has found may not be on the disk yet, so that is synced first. */
static void remove_leftovers(struct api_data *data, struct dirent *const *entries, int count,
                             const struct api_replaced_folders *replaced)
{
    data->broken_error = fsync(data->fd) ? errno : 0;
    for (struct api_folder *folder = LIST_FIRST(replaced); folder && !data->broken_error;
         folder = LIST_NEXT(folder, link))
        data->broken_error = api_folder_move(folder, false);
    for (int index = 0; index < count && !data->broken_error; index++) {
        if (api_layout_read_unfinished(entries[index]->d_name))
            api_folder_remove(data, entries[index]->d_name);
    }
}

static bool take_into_use(struct api_data *data, struct gpu_error *error)
{
    int64_t version = api_survey_read_version(data->fd);
    if (!check_version(version, error))
        return false;
    struct dirent **entries = NULL;
    int count = api_survey_list(data->fd, &entries);
    if (count < 0)
        return succeeds(errno, "listed", error);
    struct api_replaced_folders replaced = {0};
    bool is_usable =
        api_data_restore(data, entries, (size_t)count, &replaced, error) &&
        (version != API_NO_FORMAT_FILE || succeeds(write_format_file(data->fd), "written", error));
    if (is_usable)
        remove_leftovers(data, entries, count, &replaced);
    for (struct api_folder *next = LIST_FIRST(&replaced), *folder; (folder = next);) {
        next = LIST_NEXT(folder, link);
        api_folder_release_and_wait(folder);
    }
    api_survey_free_list(entries, count);
    return is_usable;
}

bool api_data_open(struct api_service *service, struct api_data_options options,
                   struct gpu_error *error)
{
    struct api_data *data = service->data = malloc(sizeof *data);
    if (!data)
        return succeeds(ENOMEM, "opened", error);
    *data = (struct api_data){
        service,
        options.path,
        -1,
        options.limit_bytes,
        base_task_runner_create(WRITERS),
        base_task_runner_create(READERS),
        base_task_runner_create(REMOVERS),
        base_task_runner_create(size_min(size_max(options.cores, FEWEST_HELPERS), MOST_HELPERS)),
        .commit_lock = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .load_ended = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&data->room.waiting);
    bool has_threads = data->writers && data->readers && data->removers && data->helpers;
    return succeeds(has_threads ? 0 : EAGAIN, "opened", error) && open_and_lock(data, error) &&
           take_into_use(data, error);
}

void api_data_close(struct api_data *data)
{
    if (!data)
        return;
    base_task_runner_destroy(data->writers);
    base_task_runner_destroy(data->readers);
    gpu_catalog_clear(data->service->engine->catalog);
    gpu_catalog_clear(data->service->engine->tables);
    base_task_runner_destroy(data->removers);
    base_task_runner_destroy(data->helpers);
    for (struct api_folder *next = LIST_FIRST(&data->unreadable), *folder; (folder = next);) {
        next = LIST_NEXT(folder, link);
        api_folder_release_and_wait(folder);
    }
    if (data->fd >= 0)
        close(data->fd);
    free(data);
}
