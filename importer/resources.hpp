// The memory and the cores that the program may use. Running out of memory is std::bad_alloc.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

namespace importer
{

// Called once, first. The kernel then counts every library's allocations against `memory_bytes`.
void limit_resources(size_t memory_bytes);

size_t thread_count();

// Runs task(0) to task(count - 1) on all threads. Of their exceptions it throws that of the lowest
// index, so a file's first fault is the one that is reported.
void run_in_parallel(size_t count, const std::function<void(size_t)> &task);

// Memory that returns to the kernel as soon as it is freed, which malloc's may not.
class Pages
{
  public:
    explicit Pages(size_t bytes = 0);
    Pages(const Pages &) = delete;
    Pages &operator=(const Pages &) = delete;
    ~Pages();

    void resize(size_t bytes); // which may move the contents
    char *data() const
    {
        return data_;
    }
    size_t size() const
    {
        return size_;
    }
    std::string_view view() const
    {
        return {data_, size_};
    }

  private:
    char *data_ = nullptr;
    size_t size_ = 0;
};

// The mapping lasts as long as the program.
std::string_view map_input(int descriptor);

// A memory file that the program fills.
class Output
{
  public:
    explicit Output(int descriptor) : descriptor_(descriptor) {}

    // Adds zeroes at the end, which cost nothing until they are claimed. Returns their address.
    char *extend(size_t bytes);
    size_t size() const
    {
        return size_;
    }

    // These two come before a write, on any thread. The first counts it against the limit.
    static void claim(size_t bytes);
    static void populate(char *start, size_t bytes);
    // Does both on all threads, with huge pages where they fit. The ranges must be unwritten.
    static void allocate(std::span<const std::span<char>> ranges);
    // The bytes from there to the start of a huge page, which may be 0.
    static size_t to_huge_page(const char *address);

  private:
    int descriptor_;
    size_t size_ = 0;
};

} // namespace importer
