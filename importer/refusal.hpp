// Why a file or a request is refused, and the words to say so.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace arrow
{
class Status;
}

namespace importer
{

constexpr size_t MAX_COLUMNS = 4096;
constexpr size_t MAX_NAME_BYTES = 1024;
constexpr size_t MAX_LABELS = 100'000'000;
constexpr size_t MAX_CELL_BYTES = size_t{1} << 20;
constexpr size_t MAX_ROW_BYTES = size_t{16} << 20;

enum Status { BROKEN = 400, TOO_LARGE = 413, UNSUPPORTED = 415, UNUSABLE = 422 };

// Thrown from any thread, and caught in main.
struct Refusal {
    Status status;
    std::string detail;
    std::string field = {}; // the option that is wrong, or that would help
    size_t line = 0;
};

inline void append(std::string &text, std::string_view part)
{
    text += part;
}

inline void append(std::string &text, size_t number)
{
    text += std::to_string(number);
}

template <typename... Parts> std::string join(const Parts &...parts)
{
    std::string text;
    (append(text, parts), ...);
    return text;
}

// A user's text for a message: in quotes, and cut short between two characters if it is long.
std::string cite(std::string_view text);

// Throws unless Arrow succeeded.
void check(const arrow::Status &status);

template <typename Result> auto checked(Result result)
{
    check(result.status());
    return std::move(result).ValueUnsafe();
}

} // namespace importer
