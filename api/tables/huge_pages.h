/* Huge pages for files in memory. They are several times as quick to fill, map and free, but by
 * default Linux gives such a file none unless it is asked for each. Any thread. */
#pragma once

#include "base/common.h"

#define API_HUGE_PAGE_BYTES (2 * MIB)

/* As mmap with MAP_SHARED, but a huge page of the file is aligned in memory too. */
void *api_huge_pages_map(int fd, size_t offset, size_t bytes, int protection);

/* Turns the aligned part of such a mapping at `start` into one huge page, with the same contents.
 * The part must have a page already. It does nothing before Linux 6.1, or if none is free. */
void api_huge_pages_merge(void *start);
