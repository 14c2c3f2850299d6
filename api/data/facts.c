#include "api/data/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "api/data/data.h"
#include "api/data/survey.h"
#include "base/text.h"

static void read_file_system(struct gpu_data_facts *facts, int fd)
{
    facts->write_error = faccessat(fd, ".", W_OK | X_OK, 0) ? errno : 0;
    struct statfs system;
    if (fstatfs(fd, &system))
        return;
    facts->free_bytes = system.f_bavail * (size_t)system.f_bsize;
    facts->total_bytes = system.f_blocks * (size_t)system.f_bsize;
    facts->is_in_memory = system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC;
    facts->is_overlay = system.f_type == OVERLAYFS_SUPER_MAGIC;
}

static void look_at_value(struct gpu_data_facts *facts, int fd, const char *folder)
{
    struct api_found_value value;
    api_found_value_init(&value, fd, folder);
    /* A daemon may have retired it while it was read. */
    if (faccessat(fd, folder, F_OK, 0) == 0) {
        facts->is_too_new |= value.status == API_MANIFEST_TOO_NEW;
        facts->damaged_count += value.status == API_MANIFEST_DAMAGED;
        for (size_t index = 0; value.columns && index < value.manifest.column_count; index++)
            facts->damaged_count += value.columns[index].is_damaged;
        if (value.damage[0])
            TEXT_SET(facts->damage, "%s", value.damage);
    }
    api_found_value_fini(&value);
}

static void read_contents(struct gpu_data_facts *facts, int fd)
{
    int64_t version = api_survey_read_version(fd);
    facts->is_too_new = version > API_DATA_VERSION;
    facts->has_unreadable_format = version == API_UNREADABLE_FORMAT_FILE;
    struct dirent **entries = NULL;
    int count = api_survey_list(fd, &entries);
    for (int index = 0; index < count; index++) {
        if (api_layout_read_order(entries[index]->d_name))
            look_at_value(facts, fd, entries[index]->d_name);
    }
    api_survey_free_list(entries, count);
}

void api_data_facts_read(struct gpu_data_facts *facts, const char *path)
{
    facts->path = path;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    facts->is_absent = fd < 0 && errno == ENOENT;
    if (facts->is_absent) {
        char copy[PATH_MAX];
        TEXT_SET(copy, "%s", path);
        fd = open(dirname(copy), O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    if (fd < 0) {
        facts->open_error = errno;
        return;
    }
    read_file_system(facts, fd);
    if (!facts->is_absent)
        read_contents(facts, fd);
    close(fd);
}

void api_data_facts_copy(struct gpu_data_facts *facts, struct api_data *data)
{
    facts->path = data->path;
    read_file_system(facts, data->fd);
    facts->broken_error = data->broken_error;
    facts->used_bytes = data->used_bytes;
    facts->limit_bytes = data->limit_bytes;
    facts->damaged_count = data->damaged_count;
    pthread_mutex_lock(&data->lock);
    TEXT_SET(facts->damage, "%s", data->last_damage);
    pthread_mutex_unlock(&data->lock);
}
