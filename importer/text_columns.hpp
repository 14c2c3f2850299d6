// Tells the kinds of columns that come as text, from all of their cells.
#pragma once

#include "importer/text_piece.hpp"

namespace importer
{

// Rows of cells, in blocks that can be parsed in any order, more than once, on any thread.
struct TextSource {
    // Puts a column's cells, one for each row of the block, in the vector. They last as long as
    // this function does.
    using Block = std::function<void(size_t source, std::vector<Cell> &)>;

    size_t block_count = 0;
    std::function<Block(size_t block)> parse = {};
    std::function<size_t(size_t block, size_t row)> line_of = {};
    const char *unit = "line"; // what that counts
    TextStyle style = {};
};

// Returns a draft for each choice, and adds warnings to the table.
std::vector<Draft> read_text_columns(const TextSource &source, std::span<const Choice> choices,
                                     Table &table);

} // namespace importer
