#include "importer/lines.hpp"

#include <algorithm>
#include <arrow/util/utf8.h>
#include <cstdint>
#include <numeric>

#include "importer/refusal.hpp"
#include "importer/resources.hpp"

namespace importer
{
namespace
{

size_t count_line_ends(std::string_view text)
{
    // A run of this length is counted in bytes, which compilers do in vectors.
    constexpr size_t RUN = 240;
    size_t count = 0;
    size_t at = 0;
    auto ends_line = [&](size_t place) {
        return int{text[place] == '\n'} | (int{text[place] == '\r'} & int{text[place + 1] != '\n'});
    };
    for (; at + RUN < text.size(); at += RUN) {
        uint8_t in_run = 0;
        for (size_t step = 0; step < RUN; step++)
            in_run += ends_line(at + step);
        count += in_run;
    }
    for (; at + 1 < text.size(); at++)
        count += ends_line(at);
    return count + (text.ends_with('\n') || text.ends_with('\r'));
}

bool is_text(std::string_view text)
{
    return text.find('\0') == std::string_view::npos && arrow::util::ValidateUTF8(text);
}

} // namespace

size_t after_line(std::string_view text, size_t offset)
{
    while (offset < text.size() && text[offset] != '\n' && text[offset] != '\r')
        offset++;
    if (offset >= text.size())
        return text.size();
    return offset + (text.substr(offset, 2) == "\r\n" ? 2 : 1);
}

Lines::Lines(std::string_view text, size_t part_bytes) : text_(text)
{
    while (starts_.back() < text.size())
        starts_.push_back(after_line(text, starts_.back() + part_bytes));
    first_lines_.assign(starts_.size(), 1);
    std::vector<uint8_t> is_sound(starts_.size() - 1);
    run_in_parallel(is_sound.size(), [&](size_t index) {
        std::string_view part = text.substr(starts_[index], starts_[index + 1] - starts_[index]);
        first_lines_[index + 1] = count_line_ends(part);
        is_sound[index] = is_text(part);
    });
    std::partial_sum(first_lines_.begin(), first_lines_.end(), first_lines_.begin());

    size_t faulty = std::find(is_sound.begin(), is_sound.end(), 0) - is_sound.begin();
    for (size_t start = starts_[faulty], end = 0; start < text.size(); start = end) {
        end = after_line(text, start);
        if (!is_text(text.substr(start, end - start)))
            throw Refusal{UNUSABLE,
                          join("Line ", line_at(start), " is not UTF-8 text. Name the file's ",
                               "encoding, as in ?encoding=windows-1252, or save it as UTF-8."),
                          "encoding", line_at(start)};
    }
}

size_t Lines::line_at(size_t offset) const
{
    size_t part = std::upper_bound(starts_.begin(), starts_.end(), offset) - starts_.begin() - 1;
    return first_lines_[part] +
           count_line_ends(text_.substr(starts_[part], offset - starts_[part]));
}

} // namespace importer
