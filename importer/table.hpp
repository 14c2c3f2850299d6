// The table that a file becomes. Readers make it in pieces, since only the whole of a column shows
// its dtype and its labels. This joins the pieces in the output.
#pragma once

#include <memory>
#include <span>

#include "importer/labels.hpp"
#include "importer/options.hpp"
#include "importer/resources.hpp"

namespace importer
{

// One block's rows of one column.
struct Piece {
    size_t rows = 0;
    gpu_dtype dtype = GPU_FLOAT64;
    const char *elements = nullptr; // none if all are missing; for a category, ids or -1
    std::shared_ptr<const void> owner = {};
};

// A column that has been read. Those that are added together have the same blocks.
struct Draft {
    Choice choice;
    Kind kind = Kind::NUMBER;
    gpu_dtype dtype = GPU_FLOAT64; // of a number, unless the choice has one
    std::vector<Piece> pieces = {};
    std::unique_ptr<Dictionary> dictionary = {};
    bool are_undecided_missing = false;

    // Dictionary::add, within the limit on labels.
    std::vector<int32_t> add_labels(const LabelList &labels) const;
};

// As importer/README.md describes it.
struct Column {
    std::string name;
    Kind kind = Kind::NUMBER;
    gpu_dtype dtype = GPU_FLOAT64;
    size_t offset = 0;
    size_t label_count = 0;
    size_t label_offset = 0;
    size_t label_bytes = 0;
};

struct Table {
    size_t rows = 0;
    std::vector<Column> columns;
    std::vector<std::string> warnings;
};

// Frees each piece as soon as it is copied.
void add_columns(std::span<Draft> drafts, Table &table, Output &output);

void leave_out(const Choice &choice, std::string_view reason, Table &table);

[[noreturn]] void refuse_cell_size(const Choice &choice, std::string_view place, size_t line);

// Warns of the notes TIME_ZONE and LOST_PRECISION.
void warn_of_times(const Choice &choice, unsigned notes, Table &table);

} // namespace importer
