// Reads one block's cells of one column.
#pragma once

#include "importer/table.hpp"

namespace importer
{

struct Cell {
    std::string_view text; // valid UTF-8
    bool is_quoted = false;
};

// The ways to read a column. It gets the first that suits all of its cells.
enum class Reading { WHOLE, USUAL_MARK, OTHER_MARK, BOOL, DAY_FIRST, MONTH_FIRST, TEXT };

struct TextStyle {
    char usual_mark = '.';
    bool is_mark_given = false;
    DateOrder dates = DateOrder::UNKNOWN;
    bool is_padded = false; // spaces around a bare cell are not part of it
    bool is_json = false;   // what has quotes is no number, and only null is a missing label

    char mark_of(Reading reading) const
    {
        return (reading == Reading::USUAL_MARK) == (usual_mark == '.') ? '.' : ',';
    }
};

// Cells of one sort, and the first of them.
struct Tally {
    size_t count = 0;
    size_t row = 0;
    std::string text;
};

enum Sort { NUMBERS, DATES, NOT_NUMBERS, NOT_DATES, ZERO_LED, TOO_LONG, FOREIGN_BOOLS, SORT_COUNT };

// What a block showed of a column.
struct Findings {
    std::optional<Reading> reading; // none if it has yet to be read
    unsigned notes = 0;
    bool has_values = false;
    bool has_words = false; // such as NA
    bool has_quoted_words = false;
    bool has_bare_text = false;
    std::vector<Tally> tallies; // by Sort, if it was read as text
};

// Thrown for a cell that is too large, or that is not of the type that was asked for.
struct BadCell {
    size_t row;
    std::string text;
};

// Reads the cells in the first way, from `reading` on, that suits them all. It puts the elements
// in `out`, which has eight bytes for each cell. Any thread.
Findings read_piece(std::span<const Cell> cells, Reading reading, const TextStyle &style,
                    const Draft &draft, Piece &piece, char *out);

} // namespace importer
