// Arrow splits the text into rows and cells. Its own table reader is not used, since it could
// neither tell kinds by this program's rules nor give a row's line when it runs in parallel.
#include <algorithm>
#include <array>
#include <arrow/csv/chunker.h>
#include <bit>
#include <cstring>

#include "base/common.h"
#include "importer/cells.hpp"
#include "importer/csv_layout.hpp"
#include "importer/readers.hpp"
#include "importer/refusal.hpp"
#include "importer/text_columns.hpp"

namespace importer
{
namespace
{

constexpr size_t CSV_PART_BYTES = 512 * KIB;
// Each column of each block has a fixed cost, so a wide file gets larger blocks.
constexpr size_t BLOCK_BYTES_PER_COLUMN = 2 * KIB;

class CsvFile
{
  public:
    CsvFile(std::string_view text, const Lines &lines, const Layout &layout)
        : text_(text), lines_(lines), separator_(layout.separator), width_(layout.headings.size())
    {
        // In a single column an empty line is a missing value, unless no value follows it.
        if (width_ == 1)
            text_ = text.substr(0, after_line(text, text.find_last_not_of("\r\n")));
        find_blocks(std::min(layout.data_offset, text_.size()));
        empty_rows_.resize(block_count());
        stray_quotes_.resize(block_count(), std::string::npos);
    }

    size_t block_count() const
    {
        return starts_.size() - 1;
    }

    TextSource::Block parse(size_t block)
    {
        std::shared_ptr<arrow::csv::BlockParser> parser = parse_up_to(block, INT32_MAX).first;
        find_empty_rows(*parser, empty_rows_[block]);
        stray_quotes_[block] = find_stray_quote(starts_[block], starts_[block + 1]);
        return [parser, &empty = empty_rows_[block]](size_t source, std::vector<Cell> &cells) {
            fill(*parser, source, cells);
            if (empty.empty())
                return;
            size_t kept = 0;
            for (size_t row = 0, skipped = 0; row < cells.size(); row++) {
                if (skipped < empty.size() && empty[skipped] == row)
                    skipped++;
                else
                    cells[kept++] = cells[row];
            }
            cells.resize(kept);
        };
    }

    size_t line_of(size_t block, size_t row) const
    {
        for (size_t empty : empty_rows_[block])
            row += empty <= row;
        size_t offset = starts_[block];
        if (row > 0)
            offset += parse_up_to(block, static_cast<int32_t>(row)).second;
        while (width_ > 1 && offset < text_.size() && is_skipped(line_from(offset)))
            offset = after_line(text_, offset);
        return lines_.line_at(offset);
    }

    size_t empty_row_count() const
    {
        size_t count = 0;
        for (const std::vector<size_t> &rows : empty_rows_)
            count += rows.size();
        return count;
    }

    // Of the first cell that goes on after its closing quote, or 0.
    size_t line_of_stray_quote() const
    {
        auto first = std::ranges::min_element(stray_quotes_);
        return first == stray_quotes_.end() || *first == std::string::npos ? 0
                                                                           : lines_.line_at(*first);
    }

  private:
    // Most files have no quote inside a cell, and this spares them the slower search below.
    bool may_have_inner_quote(size_t start, size_t end) const
    {
        using Bytes = signed char __attribute__((vector_size(16)));
        auto load = [&](size_t offset) {
            Bytes bytes;
            memcpy(&bytes, &text_[offset], sizeof bytes);
            return bytes;
        };
        auto is_in_cell = [separator = static_cast<signed char>(separator_)](Bytes bytes) {
            return (bytes != separator) & (bytes != '\n') & (bytes != '\r');
        };
        auto find = [&](size_t offset) {
            return is_in_cell(load(offset)) & (load(offset + 1) == '"') &
                   is_in_cell(load(offset + 2));
        };
        constexpr size_t REACH = sizeof(Bytes) + 2;
        if (end - start < REACH)
            return true;
        Bytes found = find(end - REACH);
        for (; start + REACH < end; start += sizeof found)
            found |= find(start);
        return std::bit_cast<std::array<uint64_t, 2>>(found) != std::array<uint64_t, 2>{};
    }

    // Arrow reads "a"b as ab, and says nothing.
    size_t find_stray_quote(size_t start, size_t end) const
    {
        std::string_view text = text_.substr(0, end);
        const char ends[] = {separator_, '\n', '\r'};
        auto is_end = [&](char byte) { return std::ranges::find(ends, byte) != std::end(ends); };
        size_t quote = text.find('"', start);
        if (quote == std::string::npos || !may_have_inner_quote(quote, end))
            return std::string::npos;
        for (; quote != std::string::npos; quote = text.find('"', quote + 1)) {
            if (quote > start && !is_end(text[quote - 1]))
                continue;
            quote = text.find('"', quote + 1);
            while (quote < end - 1 && text[quote + 1] == '"')
                quote = text.find('"', quote + 2);
            if (quote == std::string::npos)
                break;
            size_t next = separator_ == ' ' ? quote + 1 : text.find_first_not_of(' ', quote + 1);
            if (next < end && !is_end(text[next]))
                return quote;
        }
        return std::string::npos;
    }

    static void fill(const arrow::csv::BlockParser &parser, size_t source, std::vector<Cell> &cells)
    {
        cells.resize(parser.num_rows());
        Cell *cell = cells.data();
        auto take = [&](const uint8_t *data, uint32_t size, bool is_quoted, auto...) {
            *cell++ = {{reinterpret_cast<const char *>(data), size}, is_quoted};
            return arrow::Status::OK();
        };
        check(parser.VisitColumn(static_cast<int32_t>(source), take));
    }

    std::string_view line_from(size_t offset) const
    {
        return text_.substr(offset, after_line(text_, offset) - offset);
    }

    bool is_blank(std::string_view row) const
    {
        const char blanks[] = {separator_, ' ', '\t', '\r', '\n', '\x1a', 0};
        return row.find_first_not_of(blanks) == std::string::npos;
    }

    // Whether the parser passes over it.
    bool is_skipped(std::string_view line) const
    {
        return is_blank(line) &&
               static_cast<size_t>(std::count(line.begin(), line.end(), separator_)) + 1 != width_;
    }

    // Where the last whole row between two starts of lines ends, if a row starts at the first.
    size_t end_of_rows(size_t start, size_t end) const
    {
        std::string_view part = text_.substr(start, end - start);
        if (end == text_.size() || part.find('"') == std::string::npos)
            return end;
        std::shared_ptr<arrow::Buffer> whole;
        std::shared_ptr<arrow::Buffer> partial;
        check(arrow::csv::MakeChunker(parse_options_for(separator_))
                  ->Process(std::make_shared<arrow::Buffer>(part), &whole, &partial));
        return start + static_cast<size_t>(whole->size());
    }

    // A line nearly always starts a row, so all blocks are checked at once on that guess. Only a
    // block that proves to start inside quotes is looked at again.
    void find_blocks(size_t offset)
    {
        std::vector<size_t> guesses = {offset};
        for (size_t start : lines_.starts()) {
            if (start > guesses.back() + width_ * BLOCK_BYTES_PER_COLUMN ||
                (start == lines_.starts().back() && guesses.back() < text_.size()))
                guesses.push_back(std::min(start, text_.size()));
        }
        std::vector<size_t> ends(guesses.size() - 1);
        run_in_parallel(ends.size(), [&](size_t index) {
            ends[index] = end_of_rows(guesses[index], guesses[index + 1]);
        });
        starts_ = {offset};
        for (size_t index = 0; index < ends.size(); index++) {
            size_t start = starts_.back();
            size_t reach = guesses[index + 1];
            size_t end = start == guesses[index] ? ends[index] : end_of_rows(start, reach);
            if (end > start)
                starts_.push_back(end);
            if (reach - end > MAX_ROW_BYTES)
                refuse_endless_row(lines_.line_at(end));
            if (end - start > 2 * MAX_ROW_BYTES)
                refuse_endless_row(lines_.line_at(end - 2));
        }
    }

    // Returns the parser, and the bytes that it took.
    std::pair<std::shared_ptr<arrow::csv::BlockParser>, size_t> parse_up_to(size_t block,
                                                                            int32_t rows) const
    {
        std::string_view part = text_.substr(starts_[block], starts_[block + 1] - starts_[block]);
        std::string ended;
        if (!part.ends_with('\n') && !part.ends_with('\r'))
            part = ended = join(part, "\n");
        arrow::csv::ParseOptions options = parse_options_for(separator_);
        options.ignore_empty_lines = width_ > 1;
        options.invalid_row_handler = [&](const arrow::csv::InvalidRow &row) {
            if (!is_blank(row.text))
                refuse_width(lines_.line_at(starts_[block] + (row.text.data() - part.data())),
                             static_cast<size_t>(row.actual_columns));
            return arrow::csv::InvalidRowResult::Skip;
        };
        auto parser = std::make_shared<arrow::csv::BlockParser>(options, width_, -1, rows);
        size_t bytes = parse_rows(*parser, part);
        if (bytes < part.size() && parser->num_rows() < rows)
            refuse_endless_row(lines_.line_at(starts_[block] + bytes));
        return {parser, bytes};
    }

    [[noreturn]] void refuse_width(size_t line, size_t cells) const
    {
        std::string separator = separator_ == '\t' ? "a tab" : cite({&separator_, 1});
        throw Refusal{UNUSABLE,
                      join("Line ", line, " has ", cells, cells == 1 ? " cell" : " cells",
                           ", but the table's rows have ", width_, ", with ", separator,
                           " as the separator. Mend the line, or give ?separator= or ?skip=."),
                      "", line};
    }

    // A spreadsheet writes an empty row as nothing but separators.
    void find_empty_rows(const arrow::csv::BlockParser &parser, std::vector<size_t> &rows) const
    {
        std::vector<Cell> cells;
        auto is_filled = [&](size_t row) {
            return cells[row].is_quoted || !trim(cells[row].text).empty();
        };
        rows.clear();
        if (width_ == 1)
            return;
        fill(parser, 0, cells);
        for (size_t row = 0; row < cells.size(); row++) {
            if (!is_filled(row))
                rows.push_back(row);
        }
        for (size_t source = 1; source < width_ && !rows.empty(); source++) {
            fill(parser, source, cells);
            std::erase_if(rows, is_filled);
        }
    }

    std::string_view text_;
    const Lines &lines_;
    char separator_;
    size_t width_;
    std::vector<size_t> starts_;
    std::vector<std::vector<size_t>> empty_rows_; // of each block, once it is parsed
    std::vector<size_t> stray_quotes_;            // likewise
};

// Whether each quote starts a cell, ends one, or is inside one and has `escape` before it.
bool is_well_quoted(std::string_view text, char escape)
{
    auto is_boundary = [&](size_t offset) {
        return offset >= text.size() || strchr("\t;|, \r\n", text[offset]);
    };
    bool is_inside = false;
    for (size_t at = text.find('"'); at != std::string::npos; at = text.find('"', at + 1)) {
        if (is_inside && escape == '"' && text.substr(at + 1).starts_with('"'))
            at++;
        else if (is_inside && escape != '"' && text[at - 1] == escape)
            continue;
        else if (is_boundary(is_inside ? at + 1 : at - 1))
            is_inside = !is_inside;
        else
            return false;
    }
    return !is_inside;
}

// As R's write.table has them. It leaves other backslashes alone, which Arrow's escaping would
// drop.
bool has_escaped_quotes(std::string_view text, const Lines &lines)
{
    const std::vector<size_t> &starts = lines.starts();
    std::atomic<bool> has_backslash = false;
    run_in_parallel(text.starts_with('"') ? starts.size() - 1 : 0, [&](size_t part) {
        if (text.substr(0, starts[part + 1]).find('\\', starts[part]) != std::string::npos)
            has_backslash = true;
    });
    return has_backslash && is_well_quoted(text, '\\') && !is_well_quoted(text, '"');
}

// No byte moves, so the lines stay where they are.
std::string_view double_escaped_quotes(std::string_view text, Pages &copy)
{
    copy.resize(text.size());
    text.copy(copy.data(), text.size());
    for (size_t at = 0; (at = text.find("\\\"", at)) != std::string::npos; at++)
        copy.data()[at] = '"';
    return copy.view();
}

bool has_nothing(const Draft &draft)
{
    return std::none_of(draft.pieces.begin(), draft.pieces.end(), std::mem_fn(&Piece::elements));
}

} // namespace

void read_csv(std::string_view text, Import &import)
{
    const Options &options = import.options;
    Table &table = import.table;
    Lines lines(text, CSV_PART_BYTES);
    Pages copy;
    if (has_escaped_quotes(text, lines)) {
        text = double_escaped_quotes(text, copy);
        table.warnings.emplace_back(
            "A backslash before a quote is dropped, since the file has "
            "such quotes inside its cells, as R's write.table writes them.");
    }
    Layout layout = find_layout(text, lines, options, table.warnings);
    std::vector<Choice> choices = choose_columns(layout.headings, options);
    CsvFile file(text, lines, layout);

    TextSource source{file.block_count(), [&](size_t block) { return file.parse(block); },
                      [&](size_t block, size_t row) { return file.line_of(block, row); }};
    char usual_mark = layout.separator == ';' ? ',' : '.';
    source.style = {options.decimal ? options.decimal : usual_mark, options.decimal != 0,
                    options.dates, layout.is_padded};
    std::vector<Draft> drafts = read_text_columns(source, choices, table);

    if (size_t count = file.empty_row_count())
        table.warnings.push_back(
            join("Rows that have nothing but separators are skipped. The file has ", count, "."));
    if (size_t line = file.line_of_stray_quote())
        table.warnings.push_back(join("A cell in line ", line,
                                      " goes on after its closing quote, and ",
                                      "such cells lose their quotes. Between quotes, write a quote "
                                      "twice, and with no backslash."));
    std::erase_if(drafts, [&](const Draft &draft) {
        if (!draft.choice.is_unnamed || !options.columns.empty() || !has_nothing(draft))
            return false;
        table.warnings.push_back(join("Column ", draft.choice.source + 1,
                                      " has neither a heading nor a value, and is left out."));
        return true;
    });
    add_columns(drafts, table, import.output);
}

} // namespace importer
