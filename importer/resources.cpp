#include "importer/resources.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <malloc.h>
#include <mutex>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "base/common.h"
#include "importer/refusal.hpp"

extern "C" {
#include "api/tables/huge_pages.h"
#include "config/machine.h"
}

namespace importer
{
namespace
{

constexpr size_t STACK_BYTES = 2 * MIB;
constexpr size_t MIN_BYTES_PER_THREAD = 48 * MIB;
// More threads would gain little, and their buffers would outweigh a middling file.
constexpr size_t MAX_THREADS = 24;

size_t threads = 1;
size_t memory_limit_bytes = SIZE_MAX;

size_t page_bytes()
{
    return static_cast<size_t>(getpagesize());
}

char *mapped(void *address)
{
    if (address == MAP_FAILED)
        throw std::bad_alloc();
    return static_cast<char *>(address);
}

char *map_private(size_t bytes)
{
    return mapped(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

// The limit would count what the libraries have reserved at their start, and never touch.
[[maybe_unused]] size_t untouched_bytes()
{
    size_t resident = 0;
    size_t shared = 0;
    size_t data = 0;
    size_t other = 0;
    std::ifstream("/proc/self/statm") >> other >> resident >> shared >> other >> other >> data;
    return (data - std::min(data, resident - shared)) * page_bytes();
}

} // namespace

void limit_resources(size_t memory_bytes)
{
    memory_limit_bytes = memory_bytes;
    threads = std::clamp(memory_bytes / MIN_BYTES_PER_THREAD, size_t{1},
                         std::min(config_machine_cores(""), MAX_THREADS));
    // Arrow's other allocators reserve far more than they use, and the limit would count it.
    setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);
    // One block's buffers then serve the next, without new page faults.
    mallopt(M_MMAP_THRESHOLD, 16 * MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * MIB);
    mallopt(M_TOP_PAD, MIB);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_setattr_default_np(&attributes);

    rlimit limit{};
    setrlimit(RLIMIT_CORE, &limit);
#ifndef GPUSERVE_ASAN
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, memory_bytes + untouched_bytes() + 1);
    setrlimit(RLIMIT_DATA, &limit);
#endif
}

size_t thread_count()
{
    return threads;
}

void run_in_parallel(size_t count, const std::function<void(size_t)> &task)
{
    std::atomic<size_t> next = 0;
    std::mutex mutex;
    size_t failed_index = count;
    std::exception_ptr failure;
    auto work = [&] {
        for (size_t index = next++; index < count; index = next++) {
            try {
                task(index);
            } catch (...) {
                next = count;
                std::lock_guard lock(mutex);
                if (index < failed_index) {
                    failed_index = index;
                    failure = std::current_exception();
                }
            }
        }
    };
    std::vector<std::thread> helpers;
    helpers.reserve(threads);
    try {
        while (helpers.size() + 1 < std::min(threads, count))
            helpers.emplace_back(work);
    } catch (const std::system_error &) {
        // The threads that did start do the work.
    }
    work();
    for (std::thread &helper : helpers)
        helper.join();
    if (failure)
        std::rethrow_exception(failure);
}

Pages::Pages(size_t bytes)
{
    resize(bytes);
}

Pages::~Pages()
{
    if (data_)
        munmap(data_, size_ + 1);
}

// The extra byte is there because no mapping can be empty.
void Pages::resize(size_t bytes)
{
    if (bytes > memory_limit_bytes)
        throw std::bad_alloc();
    if (data_)
        data_ = mapped(mremap(data_, size_ + 1, bytes + 1, MREMAP_MAYMOVE));
    else if (bytes > 0)
        data_ = map_private(bytes + 1);
    size_ = bytes;
}

std::string_view map_input(int descriptor)
{
    struct stat facts = {};
    if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode))
        throw Refusal{BROKEN, join("Descriptor ", descriptor, " of the importer is not a file.")};
    auto bytes = static_cast<size_t>(facts.st_size);
    if (bytes == 0)
        return "";
    return {mapped(api_huge_pages_map(descriptor, 0, bytes, PROT_READ)), bytes};
}

char *Output::extend(size_t bytes)
{
    if (bytes > memory_limit_bytes - size_)
        throw std::bad_alloc();
    size_t start = size_;
    size_t lead = start % page_bytes();
    size_ += bytes;
    if (ftruncate(descriptor_, static_cast<off_t>(size_)) != 0)
        throw Refusal{BROKEN, join("Descriptor ", descriptor_, " of the importer cannot grow.")};
    return lead + mapped(api_huge_pages_map(descriptor_, start - lead, lead + bytes + 1,
                                            PROT_READ | PROT_WRITE));
}

// The kernel's limit leaves out shared pages, so private ones that are never touched stand in.
void Output::claim(size_t bytes)
{
    if (bytes > 0)
        map_private(bytes);
}

void Output::allocate(std::span<const std::span<char>> ranges)
{
    std::vector<std::span<char>> parts;
    size_t bytes = 0;
    for (std::span<char> range : ranges) {
        bytes += range.size();
        for (; !range.empty(); range = range.subspan(parts.back().size()))
            parts.push_back(
                range.first(std::min(range.size(), 1 + to_huge_page(range.data() + 1))));
    }
    claim(bytes);
    run_in_parallel(parts.size(), [&](size_t index) {
        std::span<char> part = parts[index];
        if (part.size() == API_HUGE_PAGE_BYTES) {
            part[0] = 0; // a merge needs one page to start from
            api_huge_pages_merge(part.data());
        }
        populate(part.data(), part.size());
    });
}

size_t Output::to_huge_page(const char *address)
{
    return -reinterpret_cast<uintptr_t>(address) % API_HUGE_PAGE_BYTES;
}

// One call costs much less than a fault for each page. Before Linux 5.14 it does nothing.
void Output::populate(char *start, size_t bytes)
{
    constexpr int POPULATE_WRITE = 23;
    size_t lead = reinterpret_cast<uintptr_t>(start) % page_bytes();
    if (bytes > page_bytes())
        madvise(start - lead, lead + bytes, POPULATE_WRITE);
}

} // namespace importer
