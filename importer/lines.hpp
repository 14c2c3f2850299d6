// Lines of text, which end in LF, CRLF or CR.
#pragma once

#include <string_view>
#include <vector>

namespace importer
{

// Where the next line starts, or the end of the text.
size_t after_line(std::string_view text, size_t offset);

// A text in parts of whole lines, to share among threads.
class Lines
{
  public:
    // Refuses text that is not UTF-8.
    Lines(std::string_view text, size_t part_bytes);

    // Where each part starts, and then the end of the text.
    const std::vector<size_t> &starts() const
    {
        return starts_;
    }

    // Counted from 1. Any thread.
    size_t line_at(size_t offset) const;

  private:
    std::string_view text_;
    std::vector<size_t> starts_ = {0};
    std::vector<size_t> first_lines_;
};

} // namespace importer
