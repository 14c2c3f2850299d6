#include "api/data/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

struct api_folder *api_folder_create(struct api_data *data, const char *found_name)
{
    struct api_folder *folder = malloc(sizeof *folder);
    if (!folder)
        return NULL;
    *folder = (struct api_folder){data,
                                  1,
                                  api_layout_unfinished(++data->last_folder_number),
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .is_finished = found_name != NULL,
                                  .exists = found_name != NULL,
                                  .open_fd = -1};
    TEXT_SET(folder->finished_name.text, "%s", found_name ? found_name : "");
    return folder;
}

struct api_folder *api_folder_retain(struct api_folder *folder)
{
    if (folder)
        atomic_fetch_add(&folder->references, 1);
    return folder;
}

void api_folder_remove(const struct api_data *data, const char *name)
{
    int fd = openat(data->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing) {
        if (fd >= 0)
            close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            unlinkat(fd, entry->d_name, 0);
    }
    closedir(listing);
    unlinkat(data->fd, name, AT_REMOVEDIR);
}

static bool has_files_to_remove(const struct api_folder *folder)
{
    return folder->exists && !folder->is_finished;
}

static void destroy(void *context, size_t subtask)
{
    (void)subtask;
    struct api_folder *folder = context;
    if (folder->open_fd >= 0)
        close(folder->open_fd);
    while (folder->unsynced_count > 0)
        close(folder->unsynced_fds[--folder->unsynced_count]);
    if (has_files_to_remove(folder) && !folder->data->broken_error)
        api_folder_remove(folder->data, folder->unfinished_name.text);
    folder->data->used_bytes -= folder->manifest_bytes;
    free(folder);
}

static bool is_last_reference(struct api_folder *folder)
{
    return folder && atomic_fetch_sub(&folder->references, 1) == 1;
}

void api_folder_release(struct api_folder *folder)
{
    if (!is_last_reference(folder))
        return;
    folder->removal = (struct base_task){.run = destroy, .context = folder, .subtask_count = 1};
    if (has_files_to_remove(folder))
        base_task_runner_post(folder->data->removers, &folder->removal);
    else
        destroy(folder, 0);
}

void api_folder_release_and_wait(struct api_folder *folder)
{
    if (is_last_reference(folder))
        destroy(folder, 0);
}

static int check(int result)
{
    return result < 0 ? errno : 0;
}

static const char *find_name(const struct api_folder *folder, bool is_finished)
{
    return is_finished ? folder->finished_name.text : folder->unfinished_name.text;
}

static struct api_file_path find_path(const struct api_folder *folder, const char *file)
{
    return api_layout_path(find_name(folder, folder->is_finished), file);
}

static int make_if_new(struct api_folder *folder)
{
    int error =
        folder->exists ? 0 : check(mkdirat(folder->data->fd, folder->unfinished_name.text, 0777));
    folder->exists = !error;
    return error;
}

int api_folder_begin_file(struct api_folder *folder, const char *file)
{
    int error = make_if_new(folder);
    if (error)
        return error;
    folder->open_fd = openat(folder->data->fd, find_path(folder, file).text,
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return check(folder->open_fd);
}

static int sync_and_close(int fd)
{
    int error = check(fsync(fd));
    close(fd);
    return error;
}

static int sync_ended_files(struct api_folder *folder)
{
    int error = 0;
    while (folder->unsynced_count > 0 && !error)
        error = sync_and_close(folder->unsynced_fds[--folder->unsynced_count]);
    return error;
}

int api_folder_end_file(struct api_folder *folder)
{
    /* Only a hint, as the sync reports any failure. */
    sync_file_range(folder->open_fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    folder->unsynced_fds[folder->unsynced_count++] = folder->open_fd;
    folder->open_fd = -1;
    return folder->unsynced_count == API_UNSYNCED_FILES ? sync_ended_files(folder) : 0;
}

int api_folder_sync_files(struct api_folder *folder)
{
    int error = sync_ended_files(folder);
    return error ? error : api_folder_sync(folder->data->fd, folder->unfinished_name.text);
}

int api_folder_link_file(struct api_folder *folder, const char *file, struct api_folder *source,
                         const char *source_file)
{
    int error = make_if_new(folder);
    if (error)
        return error;
    int fd = folder->data->fd;
    pthread_mutex_lock(&source->lock);
    error =
        check(linkat(fd, find_path(source, source_file).text, fd, find_path(folder, file).text, 0));
    pthread_mutex_unlock(&source->lock);
    return error ? error : api_folder_open_file(folder, file, &folder->open_fd);
}

int api_folder_open_file(struct api_folder *folder, const char *file, int *fd)
{
    pthread_mutex_lock(&folder->lock);
    *fd = openat(folder->data->fd, find_path(folder, file).text, O_RDONLY | O_CLOEXEC);
    int error = check(*fd);
    pthread_mutex_unlock(&folder->lock);
    return error;
}

int api_folder_sync(int fd, const char *name)
{
    int folder_fd = openat(fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder_fd < 0 ? errno : sync_and_close(folder_fd);
}

int api_folder_move(struct api_folder *folder, bool is_finished)
{
    int fd = folder->data->fd;
    pthread_mutex_lock(&folder->lock);
    int error =
        check(renameat(fd, find_name(folder, !is_finished), fd, find_name(folder, is_finished)));
    /* Someone has removed it by hand, and its name must still be free to take a new value. */
    if (error == ENOENT && !is_finished)
        error = 0;
    if (!error)
        folder->is_finished = is_finished;
    pthread_mutex_unlock(&folder->lock);
    return error ? error : check(fsync(fd));
}
