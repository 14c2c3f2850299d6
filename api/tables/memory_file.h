/* A file in memory, which the importer can share and max-memory counts. It has no name, so nothing
 * is left of it after a crash. One thread at a time. */
#pragma once

#include "api/service.h"

struct api_memory_file {
    struct api_service *service;
    int fd;
    size_t bytes;       /* that are counted */
    size_t spare_bytes; /* the rest of its last huge page, which is counted too */
    void *mapping;
    struct base_task closing;
};

MUST_CHECK enum api_status api_memory_file_create(struct api_service *service,
                                                  struct api_memory_file **file,
                                                  struct api_problem *problem);

/* Returns at once, though the system takes a while to free a large one. Accepts NULL. */
void api_memory_file_destroy(struct api_memory_file *file);

/* Fails for files that would not fit even if nothing else held memory. */
MUST_CHECK enum api_status api_memory_file_check_fits(const struct api_service *service,
                                                      size_t bytes, struct api_problem *problem);

MUST_CHECK enum api_status api_memory_file_append(struct api_memory_file *file, const void *data,
                                                  size_t bytes, struct api_problem *problem);

/* Once it is whole. The contents last as long as the file. NULL when out of memory. */
const char *api_memory_file_map(struct api_memory_file *file);
