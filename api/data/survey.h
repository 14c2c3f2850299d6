/* Looks at what a data folder holds, and changes nothing. It reads manifests, but of columns only
 * their sizes. For start-up and the doctor. */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "api/data/manifest.h"

enum { API_NO_FORMAT_FILE = 0, API_UNREADABLE_FORMAT_FILE = -1 };

struct api_found_column {
    bool is_damaged;
    ino_t shared_inode; /* of its elements, if they have another hard link; otherwise 0 */
};

struct api_found_value {
    enum api_manifest_status status;
    char damage[256]; /* a sentence, or "" */

    /* If the status is API_MANIFEST_OK. */
    struct api_manifest manifest;
    size_t manifest_bytes;
    struct api_found_column *columns;
};

/* The version in the format file, or one of the two constants. */
int64_t api_survey_read_version(int fd);

/* Lists the finished folders and the unfinished ones. Returns their number, or -1 with errno. */
int api_survey_list(int fd, struct dirent ***entries);
void api_survey_free_list(struct dirent **entries, int count);

/* Of a finished folder. Any thread. */
void api_found_value_init(struct api_found_value *value, int fd, const char *folder);
void api_found_value_fini(struct api_found_value *value);

/* Describes a column as a vector on no device. Its labels, if it has any, are `labels`. */
struct gpu_vector api_found_value_column(const struct api_found_value *value, size_t index,
                                         struct gpu_labels *labels);
