/* Copies vectors between files and a device, through two small buffers. The cores work on one while
 * the device works on the other. For a thread that may wait for both. */
#pragma once

#include "api/device_work.h"

enum { API_DISK_BLOCK_BYTES = 4096 };

/* Where a vector's elements lie. */
struct api_elements_file {
    int fd;
    size_t offset; /* of the first */
    uint32_t *crc; /* of the file so far, which a transfer continues; or NULL */
};

struct api_transfer_piece {
    struct api_device_work work;
    struct gpu_place places[2];
    struct gpu_buffer buffer;
};

/* The caller sets the first four members, and zeroes the rest. */
struct api_transfer {
    const struct api_service *service;
    struct base_task_runner *helpers;
    const _Atomic enum base_demand *demand; /* or NULL */
    struct api_problem *problem;

    int file_error; /* an errno. With one the status is API_DISK_ERROR, and the caller words it */
    size_t piece_bytes;
    size_t turn;
    struct api_transfer_piece pieces[2];
};

/* For vectors of about `bytes`. Even after a failure, it needs its _fini. */
MUST_CHECK enum api_status api_transfer_init(struct api_transfer *transfer, size_t bytes);

/* Fills a new vector, which is whole only after api_transfer_fini. */
MUST_CHECK enum api_status api_transfer_send(struct api_transfer *transfer,
                                             struct gpu_vector *vector,
                                             struct api_elements_file file);

/* Writes a vector's bytes from `start`, which is aligned, to `end`, and starts them on their way to
 * the disk. */
MUST_CHECK enum api_status api_transfer_fetch(struct api_transfer *transfer,
                                              struct gpu_vector *vector, size_t start, size_t end,
                                              struct api_elements_file file);

/* Waits for the device. Returns the device's failure, or else `status`. */
MUST_CHECK enum api_status api_transfer_fini(struct api_transfer *transfer, enum api_status status);
