/* Reads a saved vector's files, and checks them. The threads of the readers. */
#pragma once

#include "api/data/saved.h"

/* Fills `loaded`, which is new and has the same description. It does not stop for a client that
 * has left, or a column that takes longer than the timeout could never load. `owner` is the vector
 * itself, or its table. */
MUST_CHECK enum api_status api_data_read_vector(struct gpu_vector *vector,
                                                const struct gpu_entry *owner,
                                                struct gpu_vector *loaded,
                                                struct api_problem *problem);
