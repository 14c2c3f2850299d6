#include "importer/refusal.hpp"

#include <arrow/status.h>

namespace importer
{

std::string cite(std::string_view text)
{
    size_t bytes = 80;
    if (text.size() <= bytes)
        return join("\"", text, "\"");
    while (bytes > 0 && (text[bytes] & 0xc0) == 0x80)
        bytes--;
    return join("\"", text.substr(0, bytes), "...\"");
}

void check(const arrow::Status &status)
{
    if (status.ok())
        return;
    std::string reason = status.message().substr(0, 300);
    // The codecs tell of a failed allocation only in words.
    if (status.IsOutOfMemory() || reason.find("enough memory") != std::string::npos)
        throw std::bad_alloc();
    if (status.IsNotImplemented())
        throw Refusal{UNSUPPORTED, "The file uses a feature that cannot be read: " + reason};
    throw Refusal{BROKEN, "The file is damaged or cut off: " + reason};
}

} // namespace importer
