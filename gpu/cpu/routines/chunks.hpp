// Shares a stretch of elements among a crew.
#pragma once

#include "gpu/cpu/routines/routines.h"

namespace gpu
{

// How many elements a turn passes over once. More cores than this would only wait for memory.
inline size_t turn_length(gpu_cpu_crew crew)
{
    return size_min(crew.cores, 16) << 21;
}

struct Chunks {
    size_t first;
    size_t end;
    size_t length; // of each but the last

    size_t count() const
    {
        return size_divide_up(end - first, length);
    }

    // Calls `work(first, end)` for each, on any of the crew's threads.
    template <typename Work> void share(gpu_cpu_crew crew, Work work) const
    {
        auto run = [&](size_t chunk) {
            const size_t start = first + chunk * length;
            work(start, size_min(end, start + length));
        };
        const auto call = [](void *context, size_t chunk) {
            (*static_cast<decltype(run) *>(context))(chunk);
        };
        gpu_cpu_crew_share(crew, call, &run, count());
    }
};

} // namespace gpu
