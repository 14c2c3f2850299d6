// NumPy's arrays, each as one column.
#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/util/bit_util.h>
#include <charconv>
#include <map>

#include "base/common.h"
#include "importer/refusal.hpp"
#include "importer/typed_column.hpp"

extern "C" {
#include "api/formats/npy_header.h"
}

namespace importer
{
namespace
{

class NpyArray
{
  public:
    NpyArray(const std::string &name, std::string_view file) : name_(name)
    {
        if (const char *fault = api_npy_header_read(file.data(), file.size(), &header_))
            refuse(fault);
        data_ = file.substr(header_.data_offset);
        code_ = header_.descr;
        code_.erase(0, code_.find_first_not_of("<>=|"));
    }

    bool is_column() const
    {
        const api_shape &shape = header_.shape;
        return shape.rank == 1 || (shape.rank == 2 && shape.sizes[1] == 1);
    }

    const char *descr() const
    {
        return header_.descr;
    }
    size_t length() const
    {
        return header_.length;
    }

    // Nothing if its dtype has no kind.
    std::shared_ptr<arrow::Array> read()
    {
        gpu_dtype dtype = GPU_FLOAT64;
        if (api_npy_header_dtype(&header_, &dtype)) {
            take_elements(gpu_dtype_bytes(dtype), gpu_dtype_bytes(dtype));
            std::shared_ptr<arrow::Array> array =
                make(arrow_type_of(dtype == GPU_BOOL ? GPU_UINT8 : dtype),
                     {nullptr, std::make_shared<arrow::Buffer>(data_)});
            return checked(arrow::compute::Cast(*array, arrow_type_of(dtype)));
        }
        if (code_.starts_with("M8[") || code_.starts_with("m8["))
            return read_times();
        return code_.starts_with('U') || code_.starts_with('S') ? read_texts() : nullptr;
    }

  private:
    [[noreturn]] void refuse(const char *fault) const
    {
        throw Refusal{BROKEN, join("The array ", cite(name_), " ", fault, ".")};
    }

    // Checks their size, and puts each unit's bytes in this machine's order.
    void take_elements(size_t element_bytes, size_t unit_bytes)
    {
        if (data_.size() % element_bytes != 0 || data_.size() / element_bytes != header_.length)
            refuse("is not of the size that its header states");
        if (header_.descr[0] != '>')
            return;
        swapped_ = data_;
        for (size_t start = 0; start < swapped_.size(); start += unit_bytes)
            std::reverse(&swapped_[start], &swapped_[start + unit_bytes]);
        data_ = swapped_;
    }

    std::shared_ptr<arrow::Array> make(std::shared_ptr<arrow::DataType> type,
                                       arrow::BufferVector buffers) const
    {
        return arrow::MakeArray(arrow::ArrayData::Make(
            std::move(type), static_cast<int64_t>(header_.length), std::move(buffers)));
    }

    std::shared_ptr<arrow::Array> read_times()
    {
        using Unit = arrow::TimeUnit;
        static const std::map<std::string, std::pair<Unit::type, int64_t>> UNITS = {
            {"[D]", {Unit::SECOND, 86400}}, {"[h]", {Unit::SECOND, 3600}},
            {"[m]", {Unit::SECOND, 60}},    {"[s]", {Unit::SECOND, 1}},
            {"[ms]", {Unit::MILLI, 1}},     {"[us]", {Unit::MICRO, 1}},
            {"[ns]", {Unit::NANO, 1}},
        };
        auto found = UNITS.find(code_.substr(2));
        if (found == UNITS.end())
            return nullptr;
        auto [unit, factor] = found->second;
        take_elements(sizeof(int64_t), sizeof(int64_t));
        std::vector<int64_t> ticks(header_.length);
        std::vector<uint8_t> validity(size_divide_up(ticks.size(), 8));
        for (size_t row = 0; row < ticks.size(); row++) {
            auto count = element_at<int64_t>(data_.data(), row);
            if (count == INT64_MIN) // NaT
                continue;
            if (__builtin_mul_overflow(count, factor, &ticks[row]))
                refuse("has a time that is out of range");
            arrow::bit_util::SetBit(validity.data(), static_cast<int64_t>(row));
        }
        return make(code_[0] == 'M' ? arrow::timestamp(unit) : arrow::duration(unit),
                    {arrow::Buffer::FromVector(std::move(validity)),
                     arrow::Buffer::FromVector(std::move(ticks))});
    }

    // Each is UTF-32 or bytes, padded with zeroes.
    std::shared_ptr<arrow::Array> read_texts()
    {
        uint32_t units = 0;
        std::from_chars(&code_[1], &code_[code_.size()], units);
        if (units == 0)
            return nullptr;
        size_t unit_bytes = code_[0] == 'U' ? sizeof(char32_t) : 1;
        take_elements(units * unit_bytes, unit_bytes);
        std::vector<int64_t> offsets = {0};
        std::string text;
        for (size_t row = 0; row < header_.length; row++) {
            std::string_view cell = data_.substr(row * units * unit_bytes, units * unit_bytes);
            cell = cell.substr(0, size_round_up(cell.find_last_not_of('\0') + 1, unit_bytes));
            if (unit_bytes == 1)
                text += cell;
            else
                append_utf32(cell, text);
            offsets.push_back(static_cast<int64_t>(text.size()));
        }
        return make(arrow::large_binary(), {nullptr, arrow::Buffer::FromVector(std::move(offsets)),
                                            arrow::Buffer::FromString(std::move(text))});
    }

    void append_utf32(std::string_view cell, std::string &text) const
    {
        for (size_t index = 0; index < cell.size() / sizeof(char32_t); index++) {
            auto point = element_at<char32_t>(cell.data(), index);
            if (point > 0x10ffff)
                refuse("has a character that is not Unicode");
            int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
            text += static_cast<char>((more ? 0xff80U >> more : 0) | point >> 6 * more);
            while (more-- > 0)
                text += static_cast<char>(0x80 | (point >> 6 * more & 0x3f));
        }
    }

    const std::string &name_;
    api_npy_header header_ = {};
    std::string code_;
    std::string_view data_;
    std::string swapped_;
};

} // namespace

void read_npz(const std::vector<NpyFile> &files, Import &import)
{
    std::vector<std::string> names(files.size());
    std::ranges::transform(files, names.begin(), &NpyFile::name);
    Table &table = import.table;
    for (const Choice &choice : choose_columns(names, import.options)) {
        Pages pages;
        NpyArray file(choice.name, files[choice.source].load(pages));
        std::shared_ptr<arrow::Array> array = file.is_column() ? file.read() : nullptr;
        if (!array) {
            bool is_dtype = file.is_column() || std::string_view(file.descr()) == "structured";
            leave_out(choice,
                      is_dtype ? "its dtype is " + cite(file.descr()) : "it does not have one axis",
                      table);
            continue;
        }
        if (!table.columns.empty() && table.rows != file.length())
            throw Refusal{UNUSABLE,
                          join("The array ", cite(choice.name), " has ", file.length(),
                               " elements, but ", cite(table.columns[0].name), " has ", table.rows,
                               ". ?columns= can choose arrays of one length."),
                          "columns"};
        add_typed_column(choice, array->type(), {array}, import);
    }
}

} // namespace importer
