#include "importer/writers.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <unistd.h>

#include "api/formats/json/charconv.h"
#include "base/common.h"
#include "importer/cells.hpp"
#include "importer/refusal.hpp"
#include "importer/typed_column.hpp"

namespace importer
{
namespace
{

constexpr size_t BATCH_CELLS = 1 << 18;

class Sink : public arrow::io::OutputStream
{
  public:
    explicit Sink(int descriptor) : descriptor_(descriptor) {}

    void put(std::string_view bytes)
    {
        size_ += bytes.size();
        for (; claimed_ < size_; claimed_ += MIB)
            Output::claim(MIB);
        while (!bytes.empty()) {
            ssize_t written = write(descriptor_, bytes.data(), bytes.size());
            if (written < 0)
                throw std::bad_alloc();
            bytes.remove_prefix(static_cast<size_t>(written));
        }
    }

    arrow::Status Write(const void *data, int64_t bytes) override
    {
        put({static_cast<const char *>(data), static_cast<size_t>(bytes)});
        return arrow::Status::OK();
    }
    arrow::Result<int64_t> Tell() const override
    {
        return static_cast<int64_t>(size_);
    }
    arrow::Status Close() override
    {
        return arrow::Status::OK();
    }
    bool closed() const override
    {
        return false;
    }

  private:
    int descriptor_;
    size_t size_ = 0;
    size_t claimed_ = 0;
};

// A column of the manifest, with its data.
struct Source {
    const Column &column;
    const char *data;

    const char *elements(size_t row) const
    {
        return data + column.offset + row * gpu_dtype_bytes(column.dtype);
    }
    long double value(size_t row) const
    {
        return load_element(column.dtype, elements(row), 0);
    }
    const char *label_offsets() const
    {
        return data + column.label_offset;
    }
    std::string_view label_text() const
    {
        return {label_offsets() + (column.label_count + 1) * sizeof(uint64_t), column.label_bytes};
    }

    std::optional<std::string_view> label(size_t row) const
    {
        int64_t code = -1;
        with_storage(column.dtype, [&]<typename T>(T) {
            code = static_cast<int64_t>(element_at<T>(elements(row), 0));
        });
        if (static_cast<size_t>(code) >= column.label_count)
            return {};
        auto start = element_at<uint64_t>(label_offsets(), code);
        return label_text().substr(start, element_at<uint64_t>(label_offsets(), code + 1) - start);
    }

    // As the daemon spells them in JSON, each with a comma after it.
    void append_numbers(size_t first, size_t count, std::string &text) const
    {
        size_t size = text.size();
        text.resize(size + count * api_charconv_max_bytes(column.dtype) +
                    API_FLOAT_TEXT_SCRATCH_BYTES);
        text.resize(api_charconv_write(column.dtype, elements(first), count, &text[size]) -
                    text.data());
    }
};

// Has the threads turn runs of rows into text, and writes that in order.
void put_rows(size_t rows, size_t run_rows, Sink &sink,
              const std::function<void(size_t first, size_t end, std::string &)> &append_rows)
{
    std::vector<std::string> texts(thread_count());
    for (size_t row = 0; row < rows; row += texts.size() * run_rows) {
        size_t runs = std::min(texts.size(), size_divide_up(rows - row, run_rows));
        run_in_parallel(runs, [&](size_t run) {
            size_t first = row + run * run_rows;
            texts[run].clear();
            append_rows(first, std::min(first + run_rows, rows), texts[run]);
        });
        for (size_t run = 0; run < runs; run++)
            sink.put(texts[run]);
    }
}

void append_json_string(std::string_view label, std::string &text)
{
    text += '"';
    for (char byte : label) {
        if (byte == '"' || byte == '\\')
            text += '\\';
        if (static_cast<unsigned char>(byte) >= ' ')
            text += byte;
        else
            text += {'\\', 'u', '0', '0', "01"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
    text += '"';
}

void write_json(const Table &table, const char *data, Sink &sink)
{
    sink.put(R"({"columns":{)");
    for (const Column &column : table.columns) {
        Source source{column, data};
        std::string key = &column == table.columns.data() ? "" : ",";
        append_json_string(column.name, key);
        sink.put(key + ":[");
        put_rows(table.rows, BATCH_CELLS, sink, [&](size_t first, size_t end, std::string &text) {
            if (column.kind != Kind::CATEGORY)
                source.append_numbers(first, end - first, text);
            for (size_t row = first; row < end && column.kind == Kind::CATEGORY; row++) {
                if (std::optional<std::string_view> label = source.label(row))
                    append_json_string(*label, text);
                else
                    text += "null";
                text += ',';
            }
            if (end == table.rows)
                text.pop_back();
        });
        sink.put("]");
    }
    sink.put("}}");
}

void append_csv_text(std::string_view label, std::string &text)
{
    bool would_run = label.starts_with('\t') || label.starts_with('\r') ||
                     trim(label).find_first_of("=+-@") == 0;
    bool is_quoted = label.empty() || label.find_first_of(",;|\t\"\r\n") != std::string::npos ||
                     trim(label) != label || is_missing_word(label);
    text.append(is_quoted, '"').append(would_run, '\'');
    for (char byte : label)
        text.append(byte == '"' ? 2 : 1, byte);
    text.append(is_quoted, '"');
}

// A missing value adds nothing.
void append_csv_cell(const Source &source, size_t row, std::string &text)
{
    if (source.column.kind == Kind::CATEGORY) {
        if (std::optional<std::string_view> label = source.label(row))
            append_csv_text(*label, text);
        return;
    }
    auto value = static_cast<double>(source.value(row));
    char time[MAX_TIME_BYTES];
    char *time_end = source.column.kind == Kind::TIME ? write_time(value, time) : time;
    if (time_end > time) {
        text.append(time, time_end);
    } else if (std::isinf(value)) {
        text += value > 0 ? "inf" : "-inf";
    } else if (!std::isnan(value)) {
        source.append_numbers(row, 1, text);
        text.pop_back();
    }
}

void write_csv(const Table &table, const char *data, Sink &sink)
{
    std::string heading;
    for (const Column &column : table.columns) {
        append_csv_text(column.name, heading);
        heading += &column == &table.columns.back() ? '\n' : ',';
    }
    sink.put(heading);
    size_t run_rows = size_divide_up(BATCH_CELLS, table.columns.size());
    put_rows(table.rows, run_rows, sink, [&](size_t first, size_t end, std::string &text) {
        for (size_t row = first; row < end; row++) {
            size_t start = text.size();
            for (const Column &column : table.columns) {
                append_csv_cell({column, data}, row, text);
                text += ',';
            }
            text.pop_back();
            // Readers skip a row that is empty, or nothing but commas.
            if (text.size() - start < table.columns.size())
                text += "\"\"";
            text += '\n';
        }
    });
}

std::shared_ptr<arrow::Buffer> borrow(const char *start, size_t bytes)
{
    return std::make_shared<arrow::Buffer>(std::string_view(start, bytes));
}

std::shared_ptr<arrow::Array> arrow_labels(const Source &source)
{
    const Column &column = source.column;
    auto labels = std::make_shared<arrow::LargeStringArray>(
        column.label_count,
        borrow(source.label_offsets(), (column.label_count + 1) * sizeof(uint64_t)),
        borrow(source.label_text().data(), column.label_bytes));
    if (column.label_bytes > INT32_MAX)
        return labels;
    return checked(arrow::compute::Cast(*labels, arrow::utf8()));
}

std::shared_ptr<arrow::Array> arrow_column(const Source &source, size_t first, size_t rows,
                                           const std::shared_ptr<arrow::Array> &labels)
{
    const Column &column = source.column;
    auto bits = [&](const std::function<bool(size_t)> &is_set) {
        std::vector<uint8_t> bytes(size_divide_up(rows, 8));
        for (size_t row = 0; row < rows; row++)
            arrow::bit_util::SetBitTo(bytes.data(), static_cast<int64_t>(row), is_set(first + row));
        return arrow::Buffer::FromVector(std::move(bytes));
    };
    auto array = arrow::ArrayData::Make(
        arrow_type_of(column.dtype), static_cast<int64_t>(rows),
        {nullptr, borrow(source.elements(first), rows * gpu_dtype_bytes(column.dtype))});
    if (column.kind == Kind::CATEGORY) {
        array->type = arrow::dictionary(array->type, labels->type());
        array->dictionary = labels->data();
        array->buffers[0] = bits([&](size_t row) { return source.label(row).has_value(); });
    } else if (column.kind == Kind::TIME) {
        std::vector<int64_t> microseconds(rows);
        array->type = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
        array->buffers[0] = bits([&](size_t row) {
            auto seconds = static_cast<double>(source.value(row));
            bool is_time = std::abs(seconds) < 0x1p43;
            microseconds[row - first] = is_time ? to_microseconds(seconds) : 0;
            return is_time;
        });
        array->buffers[1] = arrow::Buffer::FromVector(std::move(microseconds));
    } else if (column.dtype == GPU_BOOL) {
        array->buffers[1] = bits([&](size_t row) { return *source.elements(row) != 0; });
    } else if (column.dtype == GPU_BFLOAT16) {
        std::vector<float> widened(rows);
        for (size_t row = 0; row < rows; row++)
            widened[row] = static_cast<float>(source.value(first + row));
        array->buffers[1] = arrow::Buffer::FromVector(std::move(widened));
    }
    array->null_count = arrow::kUnknownNullCount;
    return arrow::MakeArray(array);
}

void write_arrow(const Table &table, const char *data, Sink &sink)
{
    arrow::ArrayVector labels;
    arrow::FieldVector fields;
    for (const Column &column : table.columns) {
        labels.push_back(column.kind == Kind::CATEGORY ? arrow_labels({column, data}) : nullptr);
        fields.push_back(
            arrow::field(column.name, arrow_column({column, data}, 0, 0, labels.back())->type()));
    }
    std::shared_ptr<arrow::Schema> schema = arrow::schema(fields);
    auto writer = checked(arrow::ipc::MakeStreamWriter(&sink, schema));
    for (size_t first = 0; first < table.rows; first += BATCH_CELLS) {
        size_t rows = std::min(BATCH_CELLS, table.rows - first);
        arrow::ArrayVector arrays(fields.size());
        run_in_parallel(arrays.size(), [&](size_t place) {
            arrays[place] = arrow_column({table.columns[place], data}, first, rows, labels[place]);
        });
        check(writer->WriteRecordBatch(
            *arrow::RecordBatch::Make(schema, static_cast<int64_t>(rows), std::move(arrays))));
    }
    check(writer->Close());
}

} // namespace

void write_file(std::string_view format, const Table &table, const char *data, int descriptor)
{
    Sink sink(descriptor);
    if (format == "json")
        write_json(table, data, sink);
    else if (format == "csv")
        write_csv(table, data, sink);
    else if (format == "arrow")
        write_arrow(table, data, sink);
    else
        throw Refusal{BROKEN, "The request's format is not json, csv or arrow."};
}

} // namespace importer
