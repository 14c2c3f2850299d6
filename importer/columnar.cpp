// Parquet, and Arrow's own files and streams.
#include <arrow/chunked_array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>

#include "base/common.h"
#include "importer/refusal.hpp"
#include "importer/typed_column.hpp"

namespace importer
{
namespace
{

std::shared_ptr<arrow::io::BufferReader> open_bytes(std::string_view file)
{
    return std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(file));
}

// A writer gives up its dictionary once that is large, and Arrow would then build another.
bool is_dictionary_encoded(const parquet::FileMetaData &facts, int leaf)
{
    if (facts.num_row_groups() == 0)
        return false;
    std::unique_ptr<parquet::ColumnChunkMetaData> chunk = facts.RowGroup(0)->ColumnChunk(leaf);
    for (const parquet::PageEncodingStats &pages : chunk->encoding_stats()) {
        if (pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
            pages.encoding == parquet::Encoding::PLAIN)
            return false;
    }
    return chunk->has_dictionary_page();
}

std::unique_ptr<parquet::arrow::FileReader> open_parquet(std::string_view file)
{
    parquet::ReaderProperties pages;
    pages.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(open_bytes(file), pages));
    parquet::ArrowReaderProperties arrays;
    arrays.set_pre_buffer(false);
    // Spark writes microseconds, and dates that nanoseconds cannot reach.
    arrays.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    std::shared_ptr<parquet::FileMetaData> facts = builder.raw_reader()->metadata();
    for (int leaf = 0; leaf < facts->num_columns(); leaf++)
        arrays.set_read_dictionary(leaf, is_dictionary_encoded(*facts, leaf));
    return checked(builder.properties(arrays)->Build());
}

arrow::ArrayVector read_chunk(parquet::arrow::FileReader &reader, int group, int column)
{
    std::shared_ptr<arrow::ChunkedArray> chunk;
    check(reader.RowGroup(group)->Column(column)->Read(&chunk));
    if (chunk->length() != reader.parquet_reader()->metadata()->RowGroup(group)->num_rows())
        throw Refusal{BROKEN, "The file is damaged: a column has lost some of its rows."};
    return chunk->chunks();
}

void add_field(const Choice &choice, const arrow::Schema &schema, arrow::ArrayVector arrays,
               Import &import)
{
    const arrow::Field &field = *schema.fields()[choice.source];
    if (field.HasMetadata() &&
        field.metadata()->Get("ARROW:extension:name").ValueOr("") == "pandas.period")
        import.table.warnings.push_back(
            join("Column ", cite(choice.name), " has periods of pandas, and is read as ",
                 "their numbers since 1970. For times, save it after to_timestamp()."));
    add_typed_column(choice, field.type(), std::move(arrays), import);
}

} // namespace

// Only as many columns are in memory twice as it takes to keep the threads busy.
void read_parquet(std::string_view file, Import &import)
{
    std::unique_ptr<parquet::arrow::FileReader> reader = open_parquet(file);
    std::shared_ptr<arrow::Schema> schema;
    check(reader->GetSchema(&schema));
    std::vector<Choice> choices = choose_columns(schema->field_names(), import.options);
    auto groups = static_cast<size_t>(reader->num_row_groups());
    size_t step = size_divide_up(thread_count(), std::max<size_t>(groups, 1));
    for (size_t first = 0; first < choices.size(); first += step) {
        std::span<Choice> some(&choices[first], std::min(step, choices.size() - first));
        std::vector<arrow::ArrayVector> chunks(some.size() * groups);
        run_in_parallel(chunks.size(), [&](size_t index) {
            auto source = static_cast<int>(some[index / groups].source);
            if (has_kind(*schema->field(source)->type()))
                chunks[index] = read_chunk(*reader, static_cast<int>(index % groups), source);
        });
        for (size_t place = 0; place < some.size(); place++) {
            arrow::ArrayVector arrays;
            for (size_t group = 0; group < groups; group++)
                std::ranges::move(chunks[place * groups + group], std::back_inserter(arrays));
            add_field(some[place], *schema, std::move(arrays), import);
        }
    }
}

void read_arrow(std::string_view file, Import &import)
{
    using namespace std::string_view_literals;
    std::shared_ptr<arrow::io::BufferReader> input = open_bytes(file);
    arrow::ipc::IpcReadOptions options;
    options.use_threads = false;
    options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
    std::shared_ptr<arrow::Schema> schema;
    arrow::RecordBatchVector batches;
    if (file.starts_with("ARROW1")) {
        auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(input, options));
        schema = reader->schema();
        batches = checked(reader->ToRecordBatches());
    } else {
        auto reader = checked(arrow::ipc::RecordBatchStreamReader::Open(input, options));
        schema = reader->schema();
        batches = checked(reader->ToRecordBatches());
        if (!file.ends_with("\xff\xff\xff\xff\0\0\0\0"sv) ||
            checked(input->Tell()) != static_cast<int64_t>(file.size()))
            throw Refusal{BROKEN, "The Arrow stream is cut off, or has something after its end."};
    }
    // Reading checks no offset or index against the buffers.
    run_in_parallel(batches.size(), [&](size_t index) { check(batches[index]->ValidateFull()); });
    std::vector<arrow::ArrayVector> columns(schema->fields().size());
    for (const std::shared_ptr<arrow::RecordBatch> &batch : std::exchange(batches, {})) {
        for (size_t source = 0; source < columns.size(); source++)
            columns[source].push_back(batch->columns()[source]);
    }
    for (const Choice &choice : choose_columns(schema->field_names(), import.options))
        add_field(choice, *schema, std::move(columns[choice.source]), import);
}

} // namespace importer
