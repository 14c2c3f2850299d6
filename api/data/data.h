/* The data folder of a running daemon. docs/keeping-data.md gives its format. Any thread may call
 * these, and none waits for the disk. */
#pragma once

#include "api/service.h"

/* See api/data/room.h. */
struct api_room {
    atomic_size_t jobs_inside;
    _Atomic uint64_t departures;
    atomic_bool is_turn_taken;
    atomic_size_t waiting_count;
    TAILQ_HEAD(, api_room_ticket) waiting; /* under the data folder's lock */
};

struct api_data {
    struct api_service *service;
    const char *path;
    int fd;
    size_t limit_bytes; /* 0 for none */

    /* Only these threads touch the disk once requests come. */
    struct base_task_runner *writers;
    struct base_task_runner *readers;
    struct base_task_runner *removers; /* apart, so that a deletion waits for no long write */
    struct base_task_runner *helpers;  /* which share the pieces of a transfer */

    pthread_mutex_t commit_lock; /* held while a name changes on disk */
    /* The errno of a change that could not be undone. After one, what a restart would find is
     * unknown, so nothing more is changed or removed. */
    atomic_int broken_error;
    _Atomic uint64_t last_folder_number;
    atomic_size_t used_bytes;
    struct api_room room;
    atomic_size_t loads;
    atomic_size_t damaged_count; /* of columns and of manifests */

    /* For what follows and for struct api_content. It is never held across a call to the disk, and
     * comes before a cache's lock. */
    pthread_mutex_t lock;
    pthread_cond_t load_ended;
    LIST_HEAD(, api_folder) unreadable; /* those with a damaged manifest */
    char last_damage[256];
};

/* Counts bytes against data-size, until the caller takes them off `used_bytes`. */
MUST_CHECK enum api_status api_data_reserve(struct api_data *data, size_t bytes,
                                            struct api_problem *problem);

/* Words the errno of a write. 0 gives API_OK. */
MUST_CHECK enum api_status api_data_check_write(int error, struct api_problem *problem);

MUST_CHECK enum api_status api_data_check_unbroken(const struct api_data *data,
                                                   struct api_problem *problem);

/* For the doctor and the log. */
void api_data_note_damage(struct api_data *data, const char *damage);

enum api_status api_data_fail_damaged(const char *damage, struct api_problem *problem);
