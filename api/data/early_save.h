/* Writes a vector to the disk while it is still being uploaded, so that the two take the time of
 * the slower. A writer follows behind the upload, and reads what has reached the device. It holds a
 * thread only while it has work. The connection's thread, unless a function says otherwise. */
#pragma once

#include "api/data/save.h"

struct api_early_save;

/* For a vector that has its final length. Even after a failure, the caller releases it. */
MUST_CHECK enum api_status api_early_save_create(struct api_data *data, struct gpu_vector *vector,
                                                 struct api_early_save **save,
                                                 struct api_problem *problem);

/* The vector's first `arrived_bytes` are on the device. Fails once a write has. */
MUST_CHECK enum api_status api_early_save_advance(struct api_early_save *save, size_t arrived_bytes,
                                                  struct api_problem *problem);

/* A writer's thread. Stops it, and hands over what it has written, even if that has failed. */
MUST_CHECK enum api_status api_early_save_take(struct api_early_save *save, struct api_draft *draft,
                                               struct api_problem *problem);

/* Returns at once. Accepts NULL. */
void api_early_save_release(struct api_early_save *save);
