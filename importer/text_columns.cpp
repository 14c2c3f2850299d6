#include "importer/text_columns.hpp"

#include <algorithm>

#include "base/common.h"
#include "importer/cells.hpp"
#include "importer/refusal.hpp"

namespace importer
{
namespace
{

struct TextColumn {
    // A block that a reading does not suit rules it out for all, so this only rises.
    std::atomic<Reading> reading = Reading::WHOLE;
    std::vector<Findings> blocks;
    std::string doubt; // a warning, if it is text for want of an option

    template <typename Member> bool any(Member member) const
    {
        return std::any_of(blocks.begin(), blocks.end(), std::mem_fn(member));
    }

    unsigned notes() const
    {
        unsigned all = 0;
        for (const Findings &found : blocks)
            all |= found.notes;
        return all;
    }

    // Whether what a block was read as stands, given what the other blocks have shown since.
    bool holds(const Findings &found) const
    {
        if (!found.reading || found.reading == reading)
            return found.reading.has_value();
        if (!found.has_values)
            return !found.has_words || reading != Reading::TEXT;
        return found.reading == Reading::WHOLE && reading <= Reading::OTHER_MARK &&
               !(found.notes & LOST_DIGITS);
    }
};

class TextReader
{
  public:
    TextReader(const TextSource &source, std::span<const Choice> choices)
        : source_(source), columns_(choices.size())
    {
        for (const Choice &choice : choices) {
            columns_[drafts_.size()].blocks.resize(source.block_count);
            Draft &draft = drafts_.emplace_back(Draft{choice});
            draft.pieces.resize(source.block_count);
            draft.dictionary = std::make_unique<Dictionary>(choices.size());
        }
    }

    std::vector<Draft> read(Table &table)
    {
        do {
            while (!is_settled())
                run_in_parallel(source_.block_count, [&](size_t block) { read_block(block); });
            for (size_t place = 0; place < columns_.size(); place++)
                review(columns_[place], drafts_[place].choice);
        } while (!is_settled());
        for (size_t place = 0; place < columns_.size(); place++)
            conclude(columns_[place], drafts_[place], table);
        return std::move(drafts_);
    }

  private:
    bool is_settled() const
    {
        return std::all_of(columns_.begin(), columns_.end(), [](const TextColumn &column) {
            return std::all_of(column.blocks.begin(), column.blocks.end(),
                               [&](const Findings &found) { return column.holds(found); });
        });
    }

    void read_block(size_t block)
    {
        std::vector<size_t> places;
        for (size_t place = 0; place < columns_.size(); place++) {
            if (!columns_[place].holds(columns_[place].blocks[block]))
                places.push_back(place);
        }
        if (places.empty())
            return;
        TextSource::Block fill = source_.parse(block);
        std::vector<Cell> cells;
        std::vector<char> packed;
        std::vector<size_t> offsets;
        size_t bytes = 0;
        for (size_t place : places) {
            fill(drafts_[place].choice.source, cells);
            packed.resize(std::max(packed.size(), bytes + (cells.size() + 1) * sizeof(double)));
            const Piece &piece = read_cells(cells, place, block, &packed[bytes]);
            offsets.push_back(bytes);
            if (piece.elements)
                bytes += size_round_up(piece.rows * gpu_dtype_bytes(piece.dtype), sizeof(double));
        }
        auto pages = std::make_shared<Pages>(bytes);
        Output::populate(pages->data(), bytes);
        std::copy_n(packed.data(), bytes, pages->data());
        for (size_t index = 0; index < places.size(); index++) {
            Piece &piece = drafts_[places[index]].pieces[block];
            piece.elements = piece.elements ? pages->data() + offsets[index] : nullptr;
            piece.owner = pages;
        }
    }

    const Piece &read_cells(std::span<const Cell> cells, size_t place, size_t block, char *out)
    {
        TextColumn &column = columns_[place];
        Draft &draft = drafts_[place];
        Reading known = column.reading;
        try {
            column.blocks[block] =
                read_piece(cells, known, source_.style, draft, draft.pieces[block], out);
        } catch (const BadCell &cell) {
            refuse(cell, block, draft.choice);
        }
        Reading found = *column.blocks[block].reading;
        while (known < found && !column.reading.compare_exchange_weak(known, found)) {
        }
        return draft.pieces[block];
    }

    [[noreturn]] void refuse(const BadCell &cell, size_t block, const Choice &choice) const
    {
        size_t line = source_.line_of(block, cell.row);
        std::string place = join(source_.unit, " ", line);
        line = place.starts_with("line") ? line : 0;
        if (cell.text.size() > MAX_CELL_BYTES)
            refuse_cell_size(choice, place, line);
        throw Refusal{UNUSABLE,
                      join("Column ", cite(choice.name), " cannot be ", choice.type->name(),
                           ", because ", place, " has ", cite(cell.text), "."),
                      "types", line};
    }

    // Makes a column text if its cells could mean two things.
    void review(TextColumn &column, const Choice &choice) const
    {
        const TextStyle &style = source_.style;
        Reading reading = column.reading;
        unsigned notes = column.notes();
        if (reading == Reading::TEXT)
            return;
        bool is_mark_open = ((notes & THOUSANDS) && !(notes & DECIMAL_MARK)) ||
                            (reading == Reading::OTHER_MARK && style.usual_mark == '.');
        bool is_order_open =
            (notes & SHORT_YEAR) || ((notes & EITHER_ORDER) && !(notes & ONE_ORDER));
        const char *option = nullptr;
        if (is_mark_open && !style.is_mark_given) {
            option = "decimal";
            column.doubt = "its numbers could be read in two ways. Say which mark stands before "
                           "the decimals, with ?decimal=comma or ?decimal=point.";
        } else if (is_order_open && style.dates == DateOrder::UNKNOWN) {
            option = "dates";
            column.doubt = "its dates could be read in two ways. Say whether the day or the month "
                           "comes first, with ?dates=dmy or ?dates=mdy.";
        }
        if (option && choice.type)
            throw Refusal{UNUSABLE,
                          join("Column ", cite(choice.name), " is unclear: ", column.doubt),
                          option};
        bool has_only_words = column.any(&Findings::has_quoted_words) &&
                              !column.any(&Findings::has_values) && !choice.type;
        if (option || has_only_words)
            column.reading = Reading::TEXT;
    }

    static size_t count(const TextColumn &column, Sort sort)
    {
        size_t cells = 0;
        for (const Findings &found : column.blocks)
            cells += found.tallies.empty() ? 0 : found.tallies[sort].count;
        return cells;
    }

    std::string first(const TextColumn &column, Sort sort) const
    {
        for (size_t block = 0; block < column.blocks.size(); block++) {
            const std::vector<Tally> &tallies = column.blocks[block].tallies;
            if (!tallies.empty() && tallies[sort].count > 0)
                return join(tallies[sort].text, " in ", source_.unit, " ",
                            source_.line_of(block, tallies[sort].row));
        }
        return "";
    }

    // Returns nothing for a column that is plainly text.
    std::string why_text(const TextColumn &column) const
    {
        if (!column.doubt.empty())
            return column.doubt;
        size_t not_numbers = count(column, NOT_NUMBERS);
        size_t not_dates = count(column, NOT_DATES);
        if (count(column, NUMBERS) > not_numbers) {
            if (not_numbers > 0)
                return join("it is numbers but for ", not_numbers, " of its cells. The first is ",
                            first(column, NOT_NUMBERS), ".");
            if (count(column, ZERO_LED) > 0)
                return join("as numbers it would lose leading zeros, as of ",
                            first(column, ZERO_LED), ". ?types= can make it a number.");
            if (count(column, TOO_LONG) > 0)
                return join("as numbers it would lose digits, as of ", first(column, TOO_LONG),
                            ". ?types= can make it a number.");
            return "no one decimal mark, as ?decimal= gives it, suits all of its numbers.";
        }
        if (not_numbers > 0 && count(column, FOREIGN_BOOLS) == not_numbers)
            return join("only true and false are bool, and it has ", first(column, FOREIGN_BOOLS),
                        ". ?types= can make it a number, which is then bool.");
        if (count(column, DATES) <= not_dates)
            return "";
        if (not_dates > 0)
            return join("it is dates but for ", not_dates, " of its cells. The first is ",
                        first(column, NOT_DATES), ".");
        return "no one order of day and month, as ?dates= gives it, suits all of its dates.";
    }

    void conclude(const TextColumn &column, Draft &draft, Table &table) const
    {
        Reading reading = column.reading;
        const Choice &choice = draft.choice;
        if (reading == Reading::TEXT) {
            draft.kind = Kind::CATEGORY;
            bool has_text = count(column, NUMBERS) + count(column, NOT_NUMBERS) > 0;
            std::string reason = choice.type ? "" : why_text(column);
            bool is_numbers = has_text && count(column, NOT_NUMBERS) == 0 && !choice.type;
            draft.are_undecided_missing =
                is_numbers || (!column.any(&Findings::has_bare_text) &&
                               (has_text || column.any(&Findings::has_quoted_words)));
            if (!reason.empty())
                table.warnings.push_back(
                    join("Column ", cite(choice.name), " is a category, because ", reason));
        } else if (reading > Reading::BOOL) {
            draft.kind = Kind::TIME;
            warn_of_times(choice, column.notes(), table);
        } else {
            auto is_bool = [](const Piece &piece) {
                return !piece.rows || piece.dtype == GPU_BOOL;
            };
            if (reading == Reading::WHOLE && column.any(&Findings::has_values))
                draft.dtype = GPU_INT64;
            if (reading == Reading::BOOL &&
                std::all_of(draft.pieces.begin(), draft.pieces.end(), is_bool))
                draft.dtype = GPU_BOOL;
            if ((column.notes() & THOUSANDS) && !source_.style.is_mark_given)
                table.warnings.push_back(join("Column ", cite(choice.name),
                                              " is read as numbers with marks between thousands."));
            if (reading != Reading::WHOLE && (column.notes() & LOST_DIGITS))
                table.warnings.push_back(
                    join("Some whole numbers of column ", cite(choice.name), " lose digits."));
        }
        // With no rows, nothing has shown the kind.
        if (choice.type)
            draft.kind = choice.type->kind;
    }

    const TextSource &source_;
    std::vector<TextColumn> columns_;
    std::vector<Draft> drafts_;
};

} // namespace

std::vector<Draft> read_text_columns(const TextSource &source, std::span<const Choice> choices,
                                     Table &table)
{
    return TextReader(source, choices).read(table);
}

} // namespace importer
