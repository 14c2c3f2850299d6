#include "api/data/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define MOST_TEXT_BYTES (256 * MIB)

/* Returns 0 or an errno. The caller frees `*text`. */
static int read_text(int folder_fd, const char *path, char **text, size_t *bytes)
{
    struct stat facts = {0};
    int fd = openat(folder_fd, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int error = fstat(fd, &facts) ? errno : 0;
    *bytes = (size_t)facts.st_size;
    if (!error && *bytes > MOST_TEXT_BYTES)
        error = EFBIG;
    *text = error ? NULL : malloc(*bytes + 1);
    if (!error)
        error = *text ? base_file_read(fd, 0, *text, *bytes) : ENOMEM;
    close(fd);
    return error;
}

int64_t api_survey_read_version(int fd)
{
    char *text = NULL;
    size_t bytes = 0;
    int error = read_text(fd, API_FORMAT_FILE, &text, &bytes);
    json_t *root = error ? NULL : json_loadb(text, bytes, 0, NULL);
    const char *format = "";
    json_int_t version = 0;
    bool is_ours = !json_unpack(root, "{s:s, s:I}", "format", &format, "version", &version) &&
                   strcmp(format, "gpuserve") == 0 && version > 0;
    json_decref(root);
    free(text);
    if (is_ours)
        return version;
    return error == ENOENT ? API_NO_FORMAT_FILE : API_UNREADABLE_FORMAT_FILE;
}

static int is_ours(const struct dirent *entry)
{
    return api_layout_read_order(entry->d_name) || api_layout_read_unfinished(entry->d_name);
}

int api_survey_list(int fd, struct dirent ***entries)
{
    return scandirat(fd, ".", entries, is_ours, NULL);
}

void api_survey_free_list(struct dirent **entries, int count)
{
    for (int index = 0; index < count; index++)
        free(entries[index]);
    free(entries);
}

struct gpu_vector api_found_value_column(const struct api_found_value *value, size_t index,
                                         struct gpu_labels *labels)
{
    const struct api_manifest_column *column = &value->manifest.columns[index];
    *labels = (struct gpu_labels){.count = column->label_count, .text_bytes = column->label_bytes};
    return (struct gpu_vector){.dtype = column->dtype,
                               .is_condition = column->is_condition,
                               .kind = column->kind,
                               .labels = column->kind == GPU_KIND_CATEGORY ? labels : NULL,
                               .length = value->manifest.rows};
}

static void look_at_column(struct api_found_value *value, size_t index, int fd, const char *folder)
{
    struct api_found_column *found = &value->columns[index];
    struct gpu_labels labels;
    struct gpu_vector vector = api_found_value_column(value, index, &labels);
    for (enum api_column_file file = 0; file < api_layout_file_count(&vector); file++) {
        struct api_file_path path = api_layout_path(folder, api_layout_file(index, file).text);
        struct stat facts;
        bool is_there = fstatat(fd, path.text, &facts, 0) == 0;
        if (!is_there || (size_t)facts.st_size !=
                             API_COLUMN_HEADER_BYTES + api_layout_array_bytes(&vector, file)) {
            *found = (struct api_found_column){.is_damaged = true};
            TEXT_SET(value->damage, "The %s %s is damaged: %s %s.", value->manifest.type->noun,
                     value->manifest.name, path.text,
                     is_there ? "has the wrong size" : "is missing");
            return;
        }
        if (file == API_ELEMENTS_FILE && facts.st_nlink > 1)
            found->shared_inode = facts.st_ino;
    }
}

static bool belongs_in(const struct api_manifest *manifest, const char *folder)
{
    return strcmp(api_layout_folder(manifest->type->noun, manifest->name, manifest->order).text,
                  folder) == 0;
}

void api_found_value_init(struct api_found_value *value, int fd, const char *folder)
{
    *value = (struct api_found_value){.status = API_MANIFEST_DAMAGED};
    struct api_file_path path = api_layout_path(folder, API_MANIFEST_FILE);
    char *text = NULL;
    int error = read_text(fd, path.text, &text, &value->manifest_bytes);
    if (!error)
        value->status = api_manifest_read(&value->manifest, text, value->manifest_bytes);
    free(text);
    if (error) {
        TEXT_SET(value->damage, "%s cannot be read: %s.", path.text, strerror(error));
    } else if (value->status == API_MANIFEST_DAMAGED) {
        TEXT_SET(value->damage, "%s is damaged.", path.text);
    } else if (!value->status && !belongs_in(&value->manifest, folder)) {
        value->status = API_MANIFEST_DAMAGED;
        TEXT_SET(value->damage, "%s belongs in a folder of another name.", path.text);
    }
    if (value->status)
        return;
    value->columns = calloc(value->manifest.column_count, sizeof *value->columns);
    if (!value->columns)
        value->status = API_MANIFEST_NO_MEMORY;
    for (size_t index = 0; value->columns && index < value->manifest.column_count; index++)
        look_at_column(value, index, fd, folder);
}

void api_found_value_fini(struct api_found_value *value)
{
    api_manifest_fini(&value->manifest);
    free(value->columns);
}
