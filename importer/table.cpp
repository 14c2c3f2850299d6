#include "importer/table.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/common.h"
#include "importer/cells.hpp"
#include "importer/refusal.hpp"

namespace importer
{
namespace
{

constexpr size_t ALIGNMENT_BYTES = 64;
constexpr size_t LONG_COLUMN_BYTES = 16 * MIB;
constexpr size_t ROUND_BYTES_PER_THREAD = 4 * MIB;

char *add_region(size_t bytes, size_t &offset, Output &output)
{
    offset = output.size();
    return output.extend(size_round_up(bytes, ALIGNMENT_BYTES));
}

void write_labels(const std::vector<StoredLabel> &labels, Column &column, Output &output)
{
    constexpr size_t TASK_LABELS = 1 << 15;
    column.label_count = labels.size();
    for (StoredLabel label : labels)
        column.label_bytes += label.text().size();
    size_t offset_bytes = (labels.size() + 1) * sizeof(uint64_t);
    Output::claim(offset_bytes + column.label_bytes);
    char *region = add_region(offset_bytes + column.label_bytes, column.label_offset, output);
    Output::populate(region, offset_bytes);
    auto *offsets = reinterpret_cast<uint64_t *>(region);
    for (size_t code = 0; code < labels.size(); code++)
        offsets[code + 1] = offsets[code] + labels[code].text().size();
    run_in_parallel(size_divide_up(labels.size(), TASK_LABELS), [&](size_t task) {
        size_t end = std::min((task + 1) * TASK_LABELS, labels.size());
        for (size_t code = task * TASK_LABELS; code < end; code++)
            labels[code].text().copy(region + offset_bytes + offsets[code], MAX_CELL_BYTES);
    });
}

template <typename Visit> void with_signed(gpu_dtype dtype, Visit visit)
{
    with_storage(dtype, [&]<typename T>(T zero) {
        if constexpr (std::is_integral_v<T> && std::is_signed_v<T>)
            visit(zero);
    });
}

void copy_codes(const Piece &piece, const int32_t *codes, gpu_dtype dtype, char *out)
{
    if (!piece.elements) {
        memset(out, -1, piece.rows * gpu_dtype_bytes(dtype));
        return;
    }
    with_signed(piece.dtype, [&]<typename Id>(Id) {
        with_signed(dtype, [ids = piece.elements, rows = piece.rows, codes, out]<typename To>(To) {
            for (size_t row = 0; row < rows; row++)
                reinterpret_cast<To *>(out)[row] = codes[element_at<Id>(ids, row) + 1];
        });
    });
}

template <typename To> void widen(const Piece &piece, char *out)
{
    with_signed(piece.dtype, [elements = piece.elements, rows = piece.rows, out]<typename T>(T) {
        for (size_t row = 0; row < rows; row++)
            reinterpret_cast<To *>(out)[row] = element_at<T>(elements, row);
    });
}

[[noreturn]] void refuse_value(const Column &column, long double value, size_t row)
{
    char text[32] = "a missing value";
    if (!std::isnan(value))
        snprintf(text, sizeof text, "%.15Lg", value);
    throw Refusal{UNUSABLE,
                  join("Column ", cite(column.name), " cannot be ", gpu_dtype_name(column.dtype),
                       ", because row ", row + 1, " has ", text, "."),
                  "types"};
}

void copy_numbers(const Piece &piece, const Column &column, size_t first_row, char *out)
{
    bool is_signed = piece.elements && gpu_dtype_kind(piece.dtype) == GPU_SIGNED;
    if (piece.elements && piece.dtype == column.dtype) {
        memcpy(out, piece.elements, piece.rows * gpu_dtype_bytes(piece.dtype));
    } else if (is_signed && column.dtype == GPU_INT64) {
        widen<int64_t>(piece, out);
    } else if (is_signed && column.dtype == GPU_FLOAT64) {
        widen<double>(piece, out);
    } else {
        for (size_t row = 0; row < piece.rows; row++) {
            long double value =
                piece.elements ? load_element(piece.dtype, piece.elements, row) : NAN;
            if (!store_element(value, column.dtype, out, row))
                refuse_value(column, value, first_row + row);
        }
    }
}

// Where a draft's pieces go.
struct Destination {
    Column column;
    char *elements = nullptr;
    std::vector<int32_t> codes = {};
    size_t allocated_bytes = 0;

    // What it lacks for its first rows. A long column can afford to finish a huge page early.
    std::span<char> take_range(size_t first_rows, size_t rows)
    {
        size_t bytes = rows * gpu_dtype_bytes(column.dtype);
        size_t end = first_rows * gpu_dtype_bytes(column.dtype);
        if (bytes >= LONG_COLUMN_BYTES)
            end = std::min(end + Output::to_huge_page(elements + end), bytes);
        return {elements + std::exchange(allocated_bytes, end), elements + end};
    }
};

void copy_piece(const Piece &piece, size_t first_row, const Destination &to)
{
    char *out = to.elements + first_row * gpu_dtype_bytes(to.column.dtype);
    if (to.column.kind == Kind::CATEGORY)
        copy_codes(piece, to.codes.data(), to.column.dtype, out);
    else
        copy_numbers(piece, to.column, first_row, out);
}

Destination lay_out(Draft &draft, size_t rows, Output &output)
{
    Destination destination{{draft.choice.name, draft.kind, draft.dtype}};
    Column &column = destination.column;
    if (draft.kind == Kind::CATEGORY) {
        SortedLabels sorted = draft.dictionary->sort(draft.are_undecided_missing);
        write_labels(sorted.labels, column, output);
        column.dtype = narrowest_signed(-1, static_cast<int64_t>(column.label_count) - 1);
        destination.codes = std::move(sorted.codes);
    } else if (draft.kind == Kind::TIME) {
        column.dtype = GPU_FLOAT64;
    } else if (draft.choice.type) {
        column.dtype = draft.choice.type->dtype.value_or(draft.dtype);
    }
    draft.dictionary.reset();
    destination.elements = add_region(rows * gpu_dtype_bytes(column.dtype), column.offset, output);
    return destination;
}

} // namespace

std::vector<int32_t> Draft::add_labels(const LabelList &labels) const
{
    std::vector<int32_t> ids = dictionary->add(labels);
    if (dictionary->size() > MAX_LABELS)
        throw Refusal{UNUSABLE,
                      join("Column ", cite(choice.name), " has more than ", MAX_LABELS,
                           " labels, which is the limit. ?columns= can leave it out."),
                      "columns"};
    return ids;
}

void add_columns(std::span<Draft> drafts, Table &table, Output &output)
{
    if (drafts.empty())
        return;
    std::vector<size_t> first_rows = {0};
    for (const Piece &piece : drafts[0].pieces)
        first_rows.push_back(first_rows.back() + piece.rows);
    if (!table.columns.empty() && table.rows != first_rows.back())
        throw Refusal{BROKEN, "The file is damaged: its columns differ in length."};
    table.rows = first_rows.back();

    std::vector<Destination> destinations;
    size_t row_bytes = 0;
    for (Draft &draft : drafts) {
        if (!draft.choice.renaming.empty())
            table.warnings.push_back(draft.choice.renaming);
        destinations.push_back(lay_out(draft, table.rows, output));
        table.columns.push_back(destinations.back().column);
        row_bytes += gpu_dtype_bytes(table.columns.back().dtype);
    }
    // In rounds, so that the output grows no faster than the pieces are freed.
    size_t round_rows = size_divide_up(thread_count() * ROUND_BYTES_PER_THREAD, row_bytes);
    for (size_t first = 0, end = 0; end + 1 < first_rows.size(); first = end) {
        while (end + 1 < first_rows.size() &&
               (first_rows[end] - first_rows[first] < round_rows || end - first < thread_count()))
            end++;
        std::vector<std::span<char>> ranges;
        ranges.reserve(destinations.size());
        for (Destination &destination : destinations)
            ranges.push_back(destination.take_range(first_rows[end], table.rows));
        Output::allocate(ranges);
        run_in_parallel(end - first, [&](size_t index) {
            for (size_t place = 0; place < drafts.size(); place++)
                copy_piece(std::exchange(drafts[place].pieces[first + index], {}),
                           first_rows[first + index], destinations[place]);
        });
    }
}

void leave_out(const Choice &choice, std::string_view reason, Table &table)
{
    table.warnings.push_back(
        join("Column ", cite(choice.name), " is left out, because ", reason, "."));
}

void refuse_cell_size(const Choice &choice, std::string_view place, size_t line)
{
    throw Refusal{UNUSABLE,
                  join("Column ", cite(choice.name), " has more than ", MAX_CELL_BYTES,
                       " bytes in ", place,
                       ", which is the limit for a cell. ?columns= can leave it out."),
                  "columns", line};
}

void warn_of_times(const Choice &choice, unsigned notes, Table &table)
{
    if (notes & TIME_ZONE)
        table.warnings.push_back(join("The times of column ", cite(choice.name),
                                      " are converted to UTC, and their time zone is dropped."));
    if (notes & LOST_PRECISION)
        table.warnings.push_back(join("The times of column ", cite(choice.name),
                                      " lose precision, since they are kept as float64 seconds."));
}

} // namespace importer
