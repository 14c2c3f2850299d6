#include "importer/text_piece.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "importer/cells.hpp"
#include "importer/refusal.hpp"

namespace importer
{
namespace
{

class PieceReader
{
  public:
    PieceReader(std::span<const Cell> cells, const TextStyle &style, const Draft &draft)
        : cells_(cells), style_(style), draft_(draft), type_(draft.choice.type)
    {
    }

    Findings read(Reading reading, Piece &piece, char *out)
    {
        for (;; reading = static_cast<Reading>(static_cast<int>(reading) + 1)) {
            found_ = {};
            found_.reading = reading;
            if (is_allowed(reading) && read_as(reading, piece.dtype, out))
                break;
            if (reading == Reading::TEXT)
                throw BadCell{furthest_row_, std::string(cells_[furthest_row_].text)};
        }
        piece.rows = cells_.size();
        piece.elements = found_.has_values ? out : nullptr;
        return std::move(found_);
    }

  private:
    bool is_allowed(Reading reading) const
    {
        Kind kind = reading <= Reading::BOOL  ? Kind::NUMBER
                    : reading < Reading::TEXT ? Kind::TIME
                                              : Kind::CATEGORY;
        return !(type_ && type_->kind != kind) &&
               !(reading == Reading::OTHER_MARK && style_.is_mark_given) &&
               !(reading == Reading::DAY_FIRST && style_.dates == DateOrder::MONTH_FIRST) &&
               !(reading == Reading::MONTH_FIRST && style_.dates == DateOrder::DAY_FIRST);
    }

    bool read_as(Reading reading, gpu_dtype &dtype, char *out)
    {
        dtype = GPU_FLOAT64;
        unsigned &notes = found_.notes;
        switch (reading) {
        case Reading::WHOLE:
            return read_wholes(dtype, out);
        case Reading::USUAL_MARK:
        case Reading::OTHER_MARK:
            return read_doubles(out, [&, mark = style_.mark_of(reading)](Cell cell, double &value) {
                return parse_real(cell.text, mark, value, notes) &&
                       (may_be_number(cell) || std::isinf(value)) &&
                       (type_ || !(notes & (LEADING_ZERO | LOST_DIGITS)));
            });
        case Reading::BOOL:
            return read_bools(dtype, out);
        case Reading::DAY_FIRST:
        case Reading::MONTH_FIRST:
            return read_doubles(out, [&](Cell cell, double &value) {
                return parse_time(cell.text, reading == Reading::DAY_FIRST, value, notes);
            });
        case Reading::TEXT:
            read_labels(dtype, out);
        }
        return true;
    }

    bool may_be_number(Cell cell) const
    {
        return !(cell.is_quoted && style_.is_json) || type_;
    }

    bool fail_at(size_t row)
    {
        furthest_row_ = std::max(furthest_row_, row);
        return false;
    }

    template <typename Parse> bool read_doubles(char *out, Parse parse)
    {
        auto *values = reinterpret_cast<double *>(out);
        for (size_t row = 0; row < cells_.size(); row++) {
            Cell cell{trim(cells_[row].text), cells_[row].is_quoted};
            if (cell.text.empty()) {
                values[row] = NAN;
            } else if (parse(cell, values[row])) {
                found_.has_values = true;
            } else if (is_missing_word(cell.text)) {
                values[row] = NAN;
                found_.has_words = true;
                found_.has_quoted_words |= cell.is_quoted;
            } else {
                return fail_at(row);
            }
        }
        return true;
    }

    // Pieces wait in memory until the whole file is read, so they are kept small.
    void narrow(gpu_dtype dtype, char *out) const
    {
        with_storage(dtype, [rows = cells_.size(), out]<typename T>(T) {
            for (size_t row = 0; row < rows; row++) {
                auto element = static_cast<T>(element_at<int64_t>(out, row));
                memcpy(out + row * sizeof element, &element, sizeof element);
            }
        });
    }

    bool read_wholes(gpu_dtype &dtype, char *out)
    {
        auto *values = reinterpret_cast<int64_t *>(out);
        bool is_unsigned = type_ && type_->dtype == GPU_UINT64;
        int64_t lowest = 0;
        int64_t highest = 0;
        for (size_t row = 0; row < cells_.size(); row++) {
            std::string_view text = trim(cells_[row].text);
            if (is_unsigned) {
                auto [stop, error] = std::from_chars(text.begin(), text.end(),
                                                     reinterpret_cast<uint64_t &>(values[row]));
                if (stop != text.end() || error != std::errc{})
                    return fail_at(row);
            } else if (!parse_whole(text, values[row], found_.notes) ||
                       !may_be_number(cells_[row])) {
                return fail_at(row);
            }
            lowest = std::min(lowest, values[row]);
            highest = std::max(highest, values[row]);
        }
        if ((found_.notes & LEADING_ZERO) && !type_)
            return false;
        dtype = is_unsigned ? GPU_UINT64 : narrowest_signed(lowest, highest);
        narrow(dtype, out);
        found_.has_values = !cells_.empty();
        return true;
    }

    bool read_bools(gpu_dtype &dtype, char *out)
    {
        size_t count = 0;
        bool suits = read_doubles(out, [&](Cell cell, double &value) {
            std::optional<bool> truth = may_be_number(cell) ? parse_bool(cell.text) : std::nullopt;
            if (!truth && type_)
                truth = parse_foreign_bool(cell.text);
            value = truth.value_or(false) ? 1 : 0;
            count += truth.has_value();
            return truth.has_value();
        });
        if (suits && count == cells_.size()) {
            dtype = GPU_BOOL;
            for (size_t row = 0; row < count; row++)
                out[row] = static_cast<char>(element_at<double>(out, row) != 0);
        }
        return suits;
    }

    // Returns the sorts that a label is of, as bits.
    unsigned sorts_of(Cell cell) const
    {
        std::string_view text = trim(cell.text);
        if (text.empty() || is_missing_word(text))
            return 0;
        unsigned notes = 0;
        if (may_be_number(cell) && is_number(text, notes))
            return 1U << NUMBERS | 1U << NOT_DATES | (notes & LEADING_ZERO ? 1U << ZERO_LED : 0) |
                   (notes & LOST_DIGITS ? 1U << TOO_LONG : 0);
        return 1U << NOT_NUMBERS | 1U << (is_time(text) ? DATES : NOT_DATES) |
               (parse_foreign_bool(text) ? 1U << FOREIGN_BOOLS : 0);
    }

    // Returns its index, or -1 if it is missing.
    int64_t add_label(Cell cell, LabelList &labels)
    {
        std::string_view text = style_.is_padded && !cell.is_quoted ? trim(cell.text) : cell.text;
        if (text.empty() && !(style_.is_json && cell.is_quoted))
            return -1;
        if (!cell.is_quoted && is_missing_word(text))
            return style_.is_json
                       ? int64_t{-1}
                       : labels.add(*undecided_.insert(UNDECIDED_MARK + std::string(text)).first);
        found_.has_bare_text |= !cell.is_quoted;
        return labels.add(text);
    }

    void read_labels(gpu_dtype &dtype, char *out)
    {
        struct Seen {
            size_t first_row;
            size_t count;
        };
        auto *values = reinterpret_cast<int64_t *>(out);
        LabelList labels(cells_.size());
        std::vector<Seen> seen;
        for (size_t row = 0; row < cells_.size(); row++) {
            if (cells_[row].text.size() > MAX_CELL_BYTES)
                throw BadCell{row, std::string(cells_[row].text)};
            values[row] = add_label(cells_[row], labels);
            if (labels.items.size() > seen.size())
                seen.push_back({row, 0});
            if (values[row] >= 0)
                seen[values[row]].count++;
        }
        found_.tallies.resize(SORT_COUNT);
        for (auto [row, count] : seen) {
            found_.has_quoted_words |= cells_[row].is_quoted && is_missing_word(cells_[row].text);
            for (unsigned sorts = sorts_of(cells_[row]); sorts != 0; sorts &= sorts - 1) {
                Tally &tally = found_.tallies[__builtin_ctz(sorts)];
                if (tally.count == 0)
                    tally = {0, row, cite(cells_[row].text)};
                tally.count += count;
            }
        }
        std::vector<int32_t> ids = draft_.add_labels(labels);
        for (size_t row = 0; row < cells_.size(); row++)
            values[row] = values[row] < 0 ? -1 : ids[values[row]];
        dtype = narrowest_signed(-1, static_cast<int64_t>(draft_.dictionary->size()));
        narrow(dtype, out);
        found_.has_values = !seen.empty();
    }

    std::span<const Cell> cells_;
    const TextStyle &style_;
    const Draft &draft_;
    std::optional<Type> type_;
    Findings found_;
    std::set<std::string> undecided_;
    size_t furthest_row_ = 0; // that any reading got to
};

} // namespace

Findings read_piece(std::span<const Cell> cells, Reading reading, const TextStyle &style,
                    const Draft &draft, Piece &piece, char *out)
{
    return PieceReader(cells, style, draft).read(reading, piece, out);
}

} // namespace importer
