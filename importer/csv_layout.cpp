#include "importer/csv_layout.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "importer/cells.hpp"
#include "importer/refusal.hpp"

namespace importer
{
namespace
{

constexpr size_t SAMPLE_ROWS = 100;
constexpr size_t SAMPLE_BYTES = 1 << 20;
// Of those that split the rows equally well, the first is the least likely to be part of a cell.
constexpr std::string_view SEPARATORS = "\t;|,";

struct Row {
    size_t offset = 0;
    size_t end = 0;
    std::vector<std::string> cells = {};
    size_t filled = 0;
    size_t numbers = 0;
    size_t texts = 0; // that are neither numbers nor times nor missing
    bool follows_blank = false;

    size_t width() const
    {
        return cells.size();
    }
    bool is_data() const
    {
        return numbers > 0 && texts == 0;
    }
    bool is_all_text() const
    {
        return texts == filled;
    }
    bool ends_empty() const
    {
        return trim(cells.back()).empty();
    }
};
using Rows = std::vector<Row>;

// Returns a row without cells if it does not end.
Row read_row(std::string_view text, size_t offset, char separator)
{
    Row row{offset};
    for (size_t reach = 1 << 12; reach <= MAX_ROW_BYTES; reach *= 16) {
        std::string_view part = text.substr(offset, reach);
        bool is_rest = offset + part.size() == text.size();
        arrow::csv::BlockParser parser(parse_options_for(separator), -1, -1, 1);
        size_t bytes = parse_rows(parser, part);
        if (parser.num_rows() == 0 || (bytes == part.size() && !is_rest))
            continue;
        row.end = offset + bytes;
        check(parser.VisitLastRow([&](const uint8_t *data, uint32_t size, auto...) {
            if (row.width() <= MAX_COLUMNS)
                row.cells.emplace_back(reinterpret_cast<const char *>(data), size);
            return arrow::Status::OK();
        }));
        break;
    }
    for (const std::string &cell : row.cells) {
        std::string_view value = trim(cell);
        unsigned notes = 0;
        bool is_numeric = is_number(value, notes);
        row.filled += !value.empty();
        row.numbers += is_numeric;
        row.texts += !value.empty() && !is_numeric && !is_time(value) && !is_missing_word(value);
    }
    return row;
}

// The first rows that are not blank.
Rows sample_rows(std::string_view text, size_t offset, char separator)
{
    const char blanks[] = {separator, ' ', '\t', '\r', '\n', 0};
    Rows rows;
    bool follows_blank = false;
    while (offset < text.size() && rows.size() < SAMPLE_ROWS &&
           (rows.size() < 3 || offset - rows[0].offset < SAMPLE_BYTES)) {
        size_t end = after_line(text, offset);
        if (text.substr(offset, end - offset).find_first_not_of(blanks) == std::string::npos) {
            follows_blank = true;
            offset = end;
            continue;
        }
        Row row = read_row(text, offset, separator);
        if (row.cells.empty())
            break;
        row.follows_blank = std::exchange(follows_blank, false);
        offset = row.end;
        rows.push_back(std::move(row));
    }
    return rows;
}

struct Split {
    char separator;
    Rows rows;
    size_t width = 1;
    size_t agreeing = 0; // rows of that width, if it is more than one
};

Split split_by(std::string_view text, size_t offset, char separator)
{
    Split split{separator, sample_rows(text, offset, separator)};
    std::map<size_t, size_t> counts;
    for (const Row &row : split.rows) {
        if (row.width() > 1 && ++counts[row.width()] > split.agreeing) {
            split.width = row.width();
            split.agreeing = counts[row.width()];
        }
    }
    // A separator in a few cells of a single column does not make a table.
    if (split.agreeing > 0 && split.rows[0].width() == 1 &&
        (split.agreeing == 1 ||
         (split.agreeing * 2 <= split.rows.size() && split.rows.back().width() != split.width))) {
        split.width = 1;
        split.agreeing = 0;
    }
    return split;
}

// As a spreadsheet with decimal commas saves one column: a heading, and then 1,5 and so on.
bool is_column_of_decimals(const Rows &rows, const Options &options)
{
    bool has_comma = false;
    for (const Row &row : rows) {
        const std::string &cell = row.cells[0];
        double value = 0;
        unsigned notes = 0;
        bool is_value = parse_real(trim(cell), ',', value, notes) || is_missing_word(cell);
        bool may_be_heading = &row == rows.data() && cell.find(',') == std::string::npos;
        if (row.width() > 1 || (!is_value && !may_be_heading))
            return false;
        if (&row == rows.data() && !may_be_heading && options.decimal != ',')
            return false;
        has_comma |= (notes & DECIMAL_MARK) != 0;
    }
    return has_comma && options.decimal != '.';
}

// R puts no quotes around a time, whose space would shift the cells after it.
Split split_by_spaces(std::string_view text, size_t offset)
{
    Split split = split_by(text, offset, ' ');
    for (const Row &row : split.rows) {
        for (size_t cell = 1; cell < row.width(); cell++) {
            std::string pair = join(row.cells[cell - 1], " ", row.cells[cell]);
            if (is_time(row.cells[cell - 1]) && is_time(pair) &&
                text.substr(row.offset, row.end - row.offset).find(pair) != std::string::npos)
                throw Refusal{UNUSABLE,
                              join("The file is split at spaces, and ", cite(pair),
                                   " could be one cell or two. Save it with write.csv, or give "
                                   "?separator=space for two."),
                              "separator"};
        }
    }
    return split;
}

Split choose_split(std::string_view text, size_t offset, const Options &options)
{
    if (options.separator)
        return split_by(text, offset, options.separator);
    // R's write.table starts with "a" "b".
    size_t quote = text.substr(offset).starts_with('"') ? text.find('"', offset + 1) : text.size();
    if (quote < text.size() && text.substr(quote).starts_with("\" \""))
        return split_by_spaces(text, offset);
    std::optional<Split> best;
    for (char separator : SEPARATORS) {
        Split split = split_by(text, offset, separator);
        bool is_bare =
            text.substr(offset, SAMPLE_BYTES).find('"', after_line(text, offset) - offset) ==
            std::string::npos;
        if (separator == ';' && is_bare && is_column_of_decimals(split.rows, options))
            return split;
        if (!best || split.agreeing > best->agreeing || best->agreeing == 0)
            best = std::move(split);
    }
    return std::move(*best);
}

// R writes no heading for the names of rows, and some programs end each row with a separator.
bool lacks_one_heading(const Split &split, size_t index, std::string_view text)
{
    const Row &row = split.rows[index];
    if (row.width() + 1 != split.width || index + 1 == split.rows.size())
        return false;
    auto later = split.rows.begin() + static_cast<ptrdiff_t>(index) + 1;
    bool is_from_r = text[row.offset] == '"' && text[later->offset] == '"' && !later->is_all_text();
    return later->width() == split.width && (row.width() > 1 || !later->is_all_text()) &&
           (is_from_r || std::all_of(later, split.rows.end(), std::mem_fn(&Row::ends_empty)));
}

// Returns how many rows stand above the table.
size_t count_title_rows(const Split &split, std::string_view text)
{
    const Rows &rows = split.rows;
    size_t most_filled = 0;
    for (const Row &row : rows)
        most_filled = std::max(most_filled, row.width() == split.width ? row.filled : 0);
    bool are_single_cells = true;
    bool are_narrow = true;
    for (size_t index = 0; index < rows.size(); index++) {
        const Row &row = rows[index];
        // A spreadsheet pads a title with separators.
        bool is_sparse = row.ends_empty() && row.filled * 2 <= most_filled && !row.is_data();
        if ((row.width() == split.width && !is_sparse) || lacks_one_heading(split, index, text)) {
            bool is_heading =
                row.is_all_text() &&
                (row.follows_blank || (index + 1 < rows.size() && !rows[index + 1].is_all_text()));
            return is_heading || (are_single_cells && (row.is_all_text() || are_narrow)) ? index
                                                                                         : 0;
        }
        are_single_cells &= row.filled <= 1;
        are_narrow &= row.width() == 1;
    }
    return 0;
}

// Without a number, a row is data only if it could not be told from the next: nan above 1.5, or
// a date above a date.
bool starts_with_data(std::span<const Row> rows)
{
    const Row &first = rows[0];
    if (first.is_data() || rows.size() < 2 || rows[1].width() != first.width())
        return first.is_data();
    auto are_alike = [](const std::string &upper_cell, const std::string &lower_cell) {
        std::string_view upper = trim(upper_cell);
        std::string_view lower = trim(lower_cell);
        auto is_gap = [](std::string_view cell) { return cell.empty() || is_missing_word(cell); };
        auto are_both = [&](auto test) {
            return (is_gap(upper) || test(upper)) && (is_gap(lower) || test(lower));
        };
        unsigned notes = 0;
        return are_both([&](std::string_view cell) { return is_number(cell, notes); }) ||
               are_both(is_time) || are_both(parse_bool);
    };
    return std::ranges::equal(first.cells, rows[1].cells, are_alike);
}

[[noreturn]] void refuse_lack_of_rows(std::string_view text, size_t offset, const Lines &lines)
{
    size_t first = text.find_first_not_of(" \t\r\n,;|", offset);
    if (first != std::string::npos)
        refuse_endless_row(lines.line_at(first));
    if (offset > 0)
        throw Refusal{UNUSABLE, "?skip= leaves no lines.", "skip"};
    throw Refusal{UNUSABLE, "The file is empty."};
}

} // namespace

arrow::csv::ParseOptions parse_options_for(char separator)
{
    arrow::csv::ParseOptions options;
    options.delimiter = separator;
    options.newlines_in_values = true;
    return options;
}

size_t parse_rows(arrow::csv::BlockParser &parser, std::string_view text)
{
    // ParseFinal would take a quote that is never closed for a cell.
    std::string ended;
    if (!text.ends_with('\n') && !text.ends_with('\r'))
        ended = join(text, "\n");
    uint32_t bytes = 0;
    arrow::Status status = parser.Parse(ended.empty() ? text : ended, &bytes);
    // A parser that is to count the columns fails if there is no whole row.
    if (status.IsInvalid() && parser.num_cols() < 0)
        return 0;
    check(status);
    return std::min<size_t>(bytes, text.size());
}

void refuse_endless_row(size_t line)
{
    throw Refusal{UNUSABLE,
                  join("The row in line ", line, " has a quote that is never closed, or more than ",
                       MAX_ROW_BYTES, " bytes, which is the limit."),
                  "", line};
}

Layout find_layout(std::string_view text, const Lines &lines, const Options &options,
                   std::vector<std::string> &warnings)
{
    size_t offset = 0;
    for (size_t line = 0; line < options.skip.value_or(0) && offset < text.size(); line++)
        offset = after_line(text, offset);
    Split split = choose_split(text, offset, options);
    if (split.rows.empty())
        refuse_lack_of_rows(text, offset, lines);
    size_t index = options.skip ? 0 : count_title_rows(split, text);
    const Row &first = split.rows[index];
    size_t line = lines.line_at(first.offset);
    if (index > 0)
        warnings.push_back(join("The table starts in line ", line, ", so the title above it, ",
                                cite(split.rows[0].cells[0]), ", is skipped. ?skip= sets how many ",
                                "lines to skip."));
    if (split.separator == ';' && split.width == 1 && !options.separator && !options.decimal)
        warnings.emplace_back("The file is read as one column with decimal commas. If the commas "
                              "separate columns, give ?separator=comma.");

    Layout layout{split.separator, first.cells, first.end};
    layout.is_padded = first.width() > 1 &&
                       std::all_of(first.cells.begin() + 1, first.cells.end(),
                                   [](const std::string &cell) { return cell.starts_with(' '); });
    if (layout.is_padded)
        warnings.emplace_back("The file has a space after each separator, so the spaces around "
                              "its cells are dropped.");
    if (!options.header.value_or(!starts_with_data(std::span(split.rows).subspan(index)))) {
        // In a single column, the empty lines above it are missing values.
        layout.data_offset = index == 0 && first.width() == 1 ? offset : first.offset;
        for (size_t place = 0; place < first.width(); place++)
            layout.headings[place] = join("column", place + 1);
        if (!options.header)
            warnings.push_back(join("Line ", line,
                                    " has no names, so it is read as data. If it is ",
                                    "the heading, give ?header=true."));
    } else if (text.find_first_of("\r\n") == std::string::npos) {
        warnings.emplace_back("The file is a single line, so the table has a heading and no rows. "
                              "With curl, send a file by -T, since -d drops its line ends.");
    } else if (lacks_one_heading(split, index, text)) {
        bool is_last = split.rows[index + 1].ends_empty() && split.rows.back().ends_empty();
        layout.headings.emplace(is_last ? layout.headings.end() : layout.headings.begin());
    }
    for (std::string &heading : layout.headings)
        heading = layout.is_padded ? std::string(trim(heading)) : heading;
    return layout;
}

} // namespace importer
