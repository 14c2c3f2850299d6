#include "api/data/read.h"

#include <errno.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/transfer.h"
#include "base/file.h"
#include "base/text.h"

struct reading {
    struct api_saved *saved;
    struct gpu_vector *loaded;
    struct api_problem *problem;
    int error;          /* an errno */
    const char *damage; /* which ends a sentence that starts with the file's name */
};

static enum api_status read_array(struct reading *reading, enum api_column_file file, int fd,
                                  uint32_t *crc)
{
    size_t bytes = api_layout_array_bytes(reading->loaded, file);
    if (file != API_ELEMENTS_FILE) {
        void *array = api_layout_label_array(reading->loaded->labels, file);
        reading->error = base_file_read(fd, API_COLUMN_HEADER_BYTES, array, bytes);
        *crc = reading->error ? 0 : libdeflate_crc32(*crc, array, bytes);
        return API_OK;
    }
    const struct api_data *data = reading->saved->folder->data;
    struct api_transfer transfer = {data->service, data->helpers, .problem = reading->problem};
    enum api_status status = api_transfer_init(&transfer, bytes);
    if (!status)
        status = api_transfer_send(&transfer, reading->loaded,
                                   (struct api_elements_file){fd, API_COLUMN_HEADER_BYTES, crc});
    status = api_transfer_fini(&transfer, status);
    reading->error = transfer.file_error;
    return reading->error ? API_OK : status;
}

/* A fault of the file is left in `error` or `damage`. */
static enum api_status read_file(struct reading *reading, enum api_column_file file, int fd)
{
    struct stat facts;
    char header[API_COLUMN_HEADER_BYTES];
    reading->error = fstat(fd, &facts) ? errno : 0;
    if (!reading->error &&
        (size_t)facts.st_size != sizeof header + api_layout_array_bytes(reading->loaded, file))
        reading->damage = "has the wrong size";
    else if (!reading->error)
        reading->error = base_file_read(fd, 0, header, sizeof header);
    if (reading->error || reading->damage)
        return API_OK;
    uint32_t crc = libdeflate_crc32(0, header, sizeof header);
    enum api_status status = read_array(reading, file, fd, &crc);
    if (!status && !reading->error && crc != reading->saved->crcs[file])
        reading->damage = "does not match its checksum";
    else if (!status && !reading->error && file == API_OFFSETS_FILE &&
             !gpu_labels_has_sound_offsets(reading->loaded->labels))
        reading->damage = "does not match the labels";
    return status;
}

static enum api_status fail_file(struct reading *reading, const struct gpu_entry *owner,
                                 const char *file)
{
    struct api_saved *saved = reading->saved;
    struct api_file_path path = api_layout_path(saved->folder->finished_name.text, file);
    if (reading->error == ENOENT)
        reading->damage = "is missing";
    else if (reading->error == EIO || reading->error == ENODATA)
        reading->damage = "cannot be read to its end";
    if (!reading->damage)
        return api_fail(reading->problem, API_DISK_ERROR, NULL,
                        "%s cannot be loaded, since %s in data-dir cannot be read: %s.",
                        owner->name, path.text, strerror(reading->error));
    char damage[256];
    TEXT_SET(damage, "The %s %s is damaged: %s %s.",
             (owner->saved == &saved->base ? GPU_VECTOR_TYPE : GPU_TABLE_TYPE).noun, owner->name,
             path.text, reading->damage);
    api_saved_set_damaged(saved, true);
    api_data_note_damage(saved->folder->data, damage);
    return api_data_fail_damaged(damage, reading->problem);
}

enum api_status api_data_read_vector(struct gpu_vector *vector, const struct gpu_entry *owner,
                                     struct gpu_vector *loaded, struct api_problem *problem)
{
    struct reading reading = {api_saved_of(&vector->entry), loaded, .problem = problem};
    enum api_status status = API_OK;
    for (enum api_column_file file = 0; file < api_layout_file_count(vector) && !status; file++) {
        struct api_file_name name = api_layout_file(reading.saved->column, file);
        int fd = -1;
        reading.error = api_folder_open_file(reading.saved->folder, name.text, &fd);
        if (!reading.error) {
            status = read_file(&reading, file, fd);
            close(fd);
        }
        if (reading.error || reading.damage)
            status = fail_file(&reading, owner, name.text);
    }
    return status;
}
