/* The folder of one value. It is written under an unfinished name, and takes effect by a rename. It
 * is retired by another, and its files then stay until its last user lets go. A function that
 * returns an int gives 0 or an errno, and is for the threads that may touch the disk. */
#pragma once

#include "api/data/data.h"
#include "api/data/layout.h"

/* Files are synced this many at a time, so that they share a file system's commit. */
enum { API_UNSYNCED_FILES = 16 };

struct api_folder {
    struct api_data *data;
    atomic_size_t references;
    struct api_file_name unfinished_name;
    struct api_file_name finished_name; /* "" until the manifest is written */
    size_t manifest_bytes;              /* that data-size counts */

    pthread_mutex_t lock; /* keeps a rename from coming between a path and its use */
    atomic_bool is_finished;

    /* Its writer's. */
    bool exists;
    int open_fd; /* of the file in hand, or -1 */
    int unsynced_fds[API_UNSYNCED_FILES];
    size_t unsynced_count;

    LIST_ENTRY(api_folder) link;
    struct base_task removal;
};

/* Any thread. `found_name` is that of a finished one on disk, or NULL for a new one, which is made
 * with its first file. NULL when out of memory. */
struct api_folder *api_folder_create(struct api_data *data, const char *found_name);

/* Any thread. Both accept NULL. */
struct api_folder *api_folder_retain(struct api_folder *folder);
void api_folder_release(struct api_folder *folder);

/* The same, but any files go before it returns. */
void api_folder_release_and_wait(struct api_folder *folder);

/* One that cannot be removed is tried again at the next start. */
void api_folder_remove(const struct api_data *data, const char *name);

/* These two begin and end the file in hand. */
MUST_CHECK int api_folder_begin_file(struct api_folder *folder, const char *file);
MUST_CHECK int api_folder_end_file(struct api_folder *folder);

/* After its last file. Puts them all on the disk, with their names. */
MUST_CHECK int api_folder_sync_files(struct api_folder *folder);

/* As api_folder_begin_file, for one that is whole already in `source`. */
MUST_CHECK int api_folder_link_file(struct api_folder *folder, const char *file,
                                    struct api_folder *source, const char *source_file);

/* For reading. */
MUST_CHECK int api_folder_open_file(struct api_folder *folder, const char *file, int *fd);

/* Syncs a folder's list of names. `name` is relative to `fd`. */
MUST_CHECK int api_folder_sync(int fd, const char *name);

/* Under the commit lock. Renames it, and syncs that. It may have moved even if this fails. */
MUST_CHECK int api_folder_move(struct api_folder *folder, bool is_finished);
