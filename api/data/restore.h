/* Fills the catalogs from the data folder at start-up, and loads nothing. The main thread. */
#pragma once

#include <dirent.h>

#include "api/data/folder.h"

/* What an interrupted change left: folders that a later one of the same name replaces. */
LIST_HEAD(api_replaced_folders, api_folder);

/* Changes nothing on disk. The caller releases each of `replaced`. */
MUST_CHECK bool api_data_restore(struct api_data *data, struct dirent *const *entries, size_t count,
                                 struct api_replaced_folders *replaced, struct gpu_error *error);
