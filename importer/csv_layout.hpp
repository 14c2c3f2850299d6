// Tells a CSV file's separator, title and heading from its first rows.
#pragma once

#include <arrow/csv/parser.h>

#include "importer/lines.hpp"
#include "importer/options.hpp"

namespace importer
{

struct Layout {
    char separator = ',';
    std::vector<std::string> headings; // one for each cell of a row
    size_t data_offset = 0;
    bool is_padded = false; // it has a space after each separator
};

Layout find_layout(std::string_view text, const Lines &lines, const Options &options,
                   std::vector<std::string> &warnings);

arrow::csv::ParseOptions parse_options_for(char separator);

// Parses whole rows, of which the last may lack its line end. Returns the bytes that they took,
// which leave out a row whose quote is never closed.
size_t parse_rows(arrow::csv::BlockParser &parser, std::string_view text);

[[noreturn]] void refuse_endless_row(size_t line);

} // namespace importer
