#include "api/tables/huge_pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ADVICE_COLLAPSE = 25 }; /* glibc has MADV_COLLAPSE only from 2.37 */

void *api_huge_pages_map(int fd, size_t offset, size_t bytes, int protection)
{
    bytes = size_round_up(bytes, (size_t)getpagesize());
    char *room =
        mmap(NULL, bytes + API_HUGE_PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return room;
    size_t lead = (offset - (uintptr_t)room) % API_HUGE_PAGE_BYTES;
    if (lead > 0)
        munmap(room, lead);
    munmap(room + lead + bytes, API_HUGE_PAGE_BYTES - lead);
    void *mapping = mmap(room + lead, bytes, protection, MAP_SHARED | MAP_FIXED, fd, (off_t)offset);
    if (mapping == MAP_FAILED)
        munmap(room + lead, bytes);
    return mapping;
}

void api_huge_pages_merge(void *start)
{
    madvise(start, API_HUGE_PAGE_BYTES, ADVICE_COLLAPSE);
}
