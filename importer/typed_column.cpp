#include "importer/typed_column.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/util/utf8.h>

#include "base/common.h"
#include "importer/cells.hpp"
#include "importer/refusal.hpp"
#include "importer/text_columns.hpp"

namespace importer
{
namespace
{

using ArrowType = arrow::Type;
using ArrayPointer = std::shared_ptr<arrow::Array>;

constexpr int64_t SLICE_ROWS = 1 << 16;

bool is_text_type(const arrow::DataType &type)
{
    return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id());
}

// What the values are, without an extension's name or a dictionary's indexes.
const arrow::DataType &value_type(const arrow::DataType &type)
{
    const arrow::DataType *inner = &type;
    if (inner->id() == ArrowType::EXTENSION)
        inner = static_cast<const arrow::ExtensionType *>(inner)->storage_type().get();
    if (inner->id() == ArrowType::DICTIONARY)
        inner = static_cast<const arrow::DictionaryType *>(inner)->value_type().get();
    return *inner;
}

std::optional<gpu_dtype> dtype_of(const arrow::DataType &type)
{
    for (int dtype = 0; dtype < GPU_DTYPE_COUNT; dtype++) {
        if (dtype != GPU_BFLOAT16 && arrow_type_of(gpu_dtype(dtype))->id() == type.id())
            return gpu_dtype(dtype);
    }
    return {};
}

// Zero if the type is no time and no span of time.
int64_t tick_nanoseconds(const arrow::DataType &type)
{
    constexpr int64_t BY_UNIT[] = {1'000'000'000, 1'000'000, 1000, 1};
    switch (type.id()) {
    case ArrowType::DATE32:
        return 86400 * BY_UNIT[arrow::TimeUnit::SECOND];
    case ArrowType::DATE64:
        return BY_UNIT[arrow::TimeUnit::MILLI];
    case ArrowType::TIMESTAMP:
        return BY_UNIT[static_cast<const arrow::TimestampType &>(type).unit()];
    case ArrowType::DURATION:
        return BY_UNIT[static_cast<const arrow::DurationType &>(type).unit()];
    case ArrowType::TIME32:
    case ArrowType::TIME64:
        return BY_UNIT[static_cast<const arrow::TimeType &>(type).unit()];
    default:
        return 0;
    }
}

ArrayPointer cast(const arrow::Array &array, const arrow::DataType &type)
{
    return checked(arrow::compute::Cast(array, &type));
}

const char *elements_of(const arrow::Array &array)
{
    const std::shared_ptr<arrow::Buffer> &buffer = array.data()->buffers[1];
    return buffer->data_as<char>() + array.offset() * array.type()->byte_width();
}

// Of a type that is stored as a signed integer. Of a decimal it is the lowest 64 bits.
int64_t whole_at(const char *elements, size_t width, size_t row)
{
    return width == sizeof(int32_t) ? element_at<int32_t>(elements, row)
                                    : element_at<int64_t>(elements + row * width, 0);
}

template <typename T, typename Value> Piece make_piece(gpu_dtype dtype, size_t rows, Value value)
{
    auto pages = std::make_shared<Pages>(rows * sizeof(T));
    Output::populate(pages->data(), pages->size());
    auto *elements = reinterpret_cast<T *>(pages->data());
    for (size_t row = 0; row < rows; row++)
        elements[row] = value(row);
    return {rows, dtype, pages->data(), pages};
}

template <typename Value> Piece make_doubles(const arrow::Array &array, Value value)
{
    bool has_gaps = array.null_count() > 0;
    return make_piece<double>(GPU_FLOAT64, array.length(), [&](size_t row) -> double {
        return has_gaps && array.IsNull(static_cast<int64_t>(row)) ? NAN : value(row);
    });
}

class TypedReader
{
  public:
    TypedReader(const Choice &choice, const arrow::DataType &type, Import &import)
        : type_(value_type(type)), draft_{choice}, import_(import)
    {
    }

    void add(arrow::ArrayVector arrays)
    {
        for (ArrayPointer &array : arrays)
            add_slices(std::move(array));
        const std::optional<Type> &wanted = draft_.choice.type;
        bool is_wanted_as_text = wanted && wanted->kind == Kind::CATEGORY;
        if (is_text_type(type_) ? wanted && !is_wanted_as_text
                                : is_wanted_as_text || has_too_many_digits()) {
            read_as_text();
        } else {
            draft_.dictionary = std::make_unique<Dictionary>(1);
            draft_.pieces.resize(slices_.size());
            run_in_parallel(slices_.size(), [&](size_t block) {
                draft_.pieces[block] = read_slice(std::move(slices_[block]));
            });
            conclude();
        }
        if (has_other_bytes_)
            leave_out(draft_.choice, "it is not UTF-8 text", import_.table);
        else
            add_columns({&draft_, 1}, import_.table, import_.output);
    }

  private:
    void warn(std::string_view what)
    {
        import_.table.warnings.push_back(join("Column ", cite(draft_.choice.name), " ", what));
    }

    void add_slices(ArrayPointer array)
    {
        if (array->type_id() == ArrowType::EXTENSION)
            array = static_cast<const arrow::ExtensionArray &>(*array).storage();
        if (array->type_id() == ArrowType::DICTIONARY && !is_text_type(type_))
            array = cast(*array, type_);
        has_nulls_ |= array->null_count() > 0;
        for (int64_t row = 0; row < array->length(); row += SLICE_ROWS)
            slices_.push_back(array->Slice(row, SLICE_ROWS));
    }

    bool has_too_many_digits() const
    {
        if (arrow::is_decimal(type_.id())) {
            const auto &decimal = static_cast<const arrow::DecimalType &>(type_);
            if (decimal.precision() > 18 || decimal.scale() < 0 || decimal.scale() > 18)
                return true;
            if (decimal.scale() > 0 || type_.byte_width() < 8)
                return false;
        } else if (type_.id() != ArrowType::INT64 && type_.id() != ArrowType::UINT64) {
            return false;
        }
        // Only a gap makes these float64.
        std::atomic<bool> loses_digits = false;
        run_in_parallel(has_nulls_ ? slices_.size() : 0, [&](size_t block) {
            const arrow::Array &array = *slices_[block];
            const char *elements = elements_of(array);
            size_t width = type_.byte_width();
            for (int64_t row = 0; row < array.length(); row++) {
                int64_t value = whole_at(elements, width, row);
                bool fits = type_.id() == ArrowType::UINT64 ? fits_double(uint64_t(value))
                                                            : fits_double(value);
                if (!fits && array.IsValid(row))
                    loses_digits = true;
            }
        });
        return loses_digits;
    }

    // The rules for text then say what the column is.
    void read_as_text()
    {
        bool is_text = is_text_type(type_);
        TextSource source{slices_.size()};
        source.unit = "row";
        source.style = {.dates = import_.options.dates, .is_json = true};
        if (is_text && import_.options.decimal)
            source.style = {import_.options.decimal, true, import_.options.dates, false, true};
        source.parse = [&](size_t block) -> TextSource::Block {
            ArrayPointer texts = cast(*slices_[block], *arrow::large_utf8());
            return [texts, is_text](size_t, std::vector<Cell> &cells) {
                cells.clear();
                for (int64_t row = 0; row < texts->length(); row++)
                    cells.push_back(texts->IsNull(row) ? Cell{}
                                                       : Cell{text_at(*texts, row), is_text});
            };
        };
        source.line_of = [&](size_t block, size_t row) {
            for (size_t earlier = 0; earlier < block; earlier++)
                row += slices_[earlier]->length();
            return row + 1;
        };
        draft_ = std::move(read_text_columns(source, {&draft_.choice, 1}, import_.table)[0]);
        if (arrow::is_decimal(type_.id()) && draft_.kind == Kind::NUMBER &&
            draft_.dtype == GPU_FLOAT64)
            warn("is rounded from decimals to float64, which keeps 15 digits.");
    }

    Piece read_slice(const ArrayPointer array)
    {
        auto rows = static_cast<size_t>(array->length());
        if (type_.id() == ArrowType::NA)
            return {rows};
        if (is_text_type(type_))
            return read_labels(*array);
        if (tick_nanoseconds(type_) > 0)
            return read_seconds(*array);
        if (arrow::is_decimal(type_.id()))
            return read_decimals(*array);
        ArrayPointer numbers =
            type_.id() == ArrowType::BOOL ? cast(*array, *arrow::uint8()) : array;
        Piece piece{rows, *dtype_of(type_), elements_of(*numbers), numbers};
        if (has_nulls_) {
            with_storage(piece.dtype, [&]<typename T>(T) {
                piece = fill_gaps<T>(*array, piece.dtype, piece.elements);
            });
        }
        return piece;
    }

    template <typename T>
    static Piece fill_gaps(const arrow::Array &array, gpu_dtype dtype, const char *elements)
    {
        if (!gpu_dtype_is_real(dtype))
            return make_doubles(array, [&](size_t row) { return element_at<T>(elements, row); });
        T missing{};
        store_element(NAN, dtype, reinterpret_cast<char *>(&missing), 0);
        return make_piece<T>(dtype, array.length(), [&](size_t row) {
            return array.IsNull(static_cast<int64_t>(row)) ? missing : element_at<T>(elements, row);
        });
    }

    Piece read_seconds(const arrow::Array &array)
    {
        const char *elements = elements_of(array);
        size_t width = type_.byte_width();
        int64_t tick = tick_nanoseconds(type_);
        int64_t tick_seconds = std::max<int64_t>(tick / NS_PER_SECOND, 1);
        int64_t per_second = std::max<int64_t>(NS_PER_SECOND / tick, 1);
        unsigned notes = 0;
        Piece piece = make_doubles(array, [&](size_t row) {
            int64_t ticks = whole_at(elements, width, row);
            int64_t rest = ticks % per_second;
            int64_t whole = (ticks / per_second - (rest < 0)) * tick_seconds;
            return to_seconds(whole, (rest < 0 ? rest + per_second : rest) * tick, notes);
        });
        notes_ |= notes;
        return piece;
    }

    Piece read_decimals(const arrow::Array &array)
    {
        const char *elements = elements_of(array);
        size_t width = type_.byte_width();
        auto digits_at = [&](size_t row) { return whole_at(elements, width, row); };
        int scale = static_cast<const arrow::DecimalType &>(type_).scale();
        if (scale == 0 && !has_nulls_)
            return make_piece<int64_t>(GPU_INT64, array.length(), digits_at);
        double divisor = std::pow(10.0, scale);
        return make_doubles(array, [&](size_t row) {
            auto digits = static_cast<double>(digits_at(row));
            if (scale > 0 && std::abs(digits) >= 1e15)
                notes_ |= LOST_DIGITS;
            return digits / divisor;
        });
    }

    // A label that no row has is left out, as it would be from text.
    Piece read_labels(const arrow::Array &array)
    {
        const auto *coded = dynamic_cast<const arrow::DictionaryArray *>(&array);
        const arrow::Array &texts = coded ? *coded->dictionary() : array;
        ArrayPointer indexes = coded ? cast(*coded->indices(), *arrow::int32()) : nullptr;
        const char *index_bytes = coded ? elements_of(*indexes) : nullptr;
        // By index, a label's place in `labels` plus one, once a row has had it.
        std::vector<int32_t> known(coded && texts.length() <= array.length() ? texts.length() : 0);
        LabelList labels(array.length());
        bool has_null_texts = texts.null_count() > 0;
        auto place_of = [&](int64_t index) {
            return has_null_texts && texts.IsNull(index) ? -1 : labels.add(text_at(texts, index));
        };
        bool has_gaps = array.null_count() > 0;
        std::vector<int32_t> places(array.length());
        for (int64_t row = 0; row < array.length(); row++) {
            int64_t index = coded ? element_at<int32_t>(index_bytes, row) : row;
            if (has_gaps && array.IsNull(row))
                places[row] = -1;
            else if (known.empty())
                places[row] = place_of(index);
            else
                places[row] =
                    (known[index] ? known[index] : known[index] = place_of(index) + 1) - 1;
        }
        check_labels(labels);
        std::vector<int32_t> ids = draft_.add_labels(labels);
        auto id_at = [&](size_t row) { return places[row] < 0 ? -1 : ids[places[row]]; };
        if (draft_.dictionary->size() <= INT8_MAX)
            return make_piece<int8_t>(GPU_INT8, places.size(), id_at);
        return make_piece<int32_t>(GPU_INT32, places.size(), id_at);
    }

    void check_labels(const LabelList &labels)
    {
        for (const LabelList::Item &label : labels.items) {
            if (!arrow::util::ValidateUTF8(label.text))
                has_other_bytes_ = true;
            else if (label.text.size() > MAX_CELL_BYTES)
                refuse_cell_size(draft_.choice, "a row", 0);
        }
    }

    void conclude()
    {
        ArrowType::type id = type_.id();
        const std::optional<Type> &wanted = draft_.choice.type;
        bool is_span = id == ArrowType::DURATION || arrow::is_time(id);
        if (is_text_type(type_))
            draft_.kind = Kind::CATEGORY;
        else if (wanted)
            draft_.kind = wanted->kind;
        else if (tick_nanoseconds(type_) > 0 && !is_span)
            draft_.kind = Kind::TIME;
        draft_.dtype =
            draft_.pieces.empty() ? dtype_of(type_).value_or(GPU_FLOAT64) : draft_.pieces[0].dtype;
        if (id == ArrowType::TIMESTAMP) {
            const std::string &zone = static_cast<const arrow::TimestampType &>(type_).timezone();
            if (!zone.empty() && !zone.ends_with("UTC") && zone != "+00:00")
                notes_ |= TIME_ZONE;
        }
        if (is_span)
            warn(arrow::is_time(id) ? "is read as seconds since midnight." : "is read as seconds.");
        if (notes_ & LOST_DIGITS)
            warn("is rounded from decimals to float64, which keeps 15 digits.");
        warn_of_times(draft_.choice, notes_, import_.table);
    }

    const arrow::DataType &type_;
    Draft draft_;
    Import &import_;
    arrow::ArrayVector slices_;
    bool has_nulls_ = false;
    std::atomic<bool> has_other_bytes_ = false;
    std::atomic<unsigned> notes_ = 0;
};

} // namespace

std::shared_ptr<arrow::DataType> arrow_type_of(gpu_dtype dtype)
{
    size_t order = std::countr_zero(gpu_dtype_bytes(dtype));
    switch (gpu_dtype_kind(dtype)) {
    case GPU_LOGICAL:
        return arrow::boolean();
    case GPU_SIGNED:
        return arrow::SignedIntTypes()[order];
    case GPU_UNSIGNED:
        return arrow::UnsignedIntTypes()[order];
    default:
        return dtype == GPU_FLOAT16   ? arrow::float16()
               : dtype == GPU_FLOAT64 ? arrow::float64()
                                      : arrow::float32();
    }
}

std::string_view text_at(const arrow::Array &array, int64_t row)
{
    if (arrow::is_binary_like(array.type_id()))
        return static_cast<const arrow::BinaryArray &>(array).GetView(row);
    if (arrow::is_large_binary_like(array.type_id()))
        return static_cast<const arrow::LargeBinaryArray &>(array).GetView(row);
    return static_cast<const arrow::BinaryViewArray &>(array).GetView(row);
}

bool has_kind(const arrow::DataType &type)
{
    const arrow::DataType &values = value_type(type);
    return is_text_type(values) || dtype_of(values) || tick_nanoseconds(values) > 0 ||
           arrow::is_decimal(values.id()) || values.id() == ArrowType::NA;
}

void add_typed_column(const Choice &choice, const std::shared_ptr<arrow::DataType> &type,
                      arrow::ArrayVector arrays, Import &import)
{
    if (has_kind(*type))
        TypedReader(choice, *type, import).add(std::move(arrays));
    else
        leave_out(choice, "its type is " + cite(type->ToString()), import.table);
}

} // namespace importer
