// JSON Lines, and an array of records. Arrow parses the records, and leaves their values as text.
#include <arrow/array.h>
#include <arrow/json/parser.h>
#include <map>

#include "base/common.h"
#include "importer/lines.hpp"
#include "importer/refusal.hpp"
#include "importer/text_columns.hpp"
#include "importer/typed_column.hpp"

namespace importer
{
namespace
{

constexpr size_t JSON_BLOCK_BYTES = 512 * KIB;
constexpr size_t JSON_BLOCK_RECORDS = 8192;
constexpr size_t MAX_DEPTH = 100;

// Runs of records. In each, a key's values have one type.
using Runs = std::vector<std::shared_ptr<arrow::StructArray>>;

// Or beyond the end, if the string is not closed.
size_t closing_quote(std::string_view text, size_t offset)
{
    for (offset++; offset < text.size() && text[offset] != '"'; offset++)
        offset += text[offset] == '\\';
    return offset;
}

// Python writes NaN and Infinity bare, which Arrow refuses.
void append_record(std::string_view record, std::string &lines)
{
    constexpr std::pair<std::string_view, std::string_view> RESPELLINGS[] = {
        {"NaN", "null"}, {"Infinity", R"("Infinity")"}, {"-Infinity", R"("-Infinity")"}};
    size_t copied = 0;
    for (size_t offset = 0; offset < record.size(); offset++) {
        if (record[offset] == '"')
            offset = closing_quote(record, offset);
        else if (record[offset] != 'N' && record[offset] != 'I' && record[offset] != '-')
            continue;
        for (auto [word, spelling] : RESPELLINGS) {
            if (offset >= copied && record[offset] == word[0] &&
                record.substr(offset).starts_with(word)) {
                lines.append(record.substr(copied, offset - copied)).append(spelling);
                copied = offset + word.size();
            }
        }
    }
    lines.append(record.substr(copied)).push_back('\n');
}

class JsonFile
{
  public:
    explicit JsonFile(std::string_view text) : text_(text), lines_(text, MIB)
    {
        size_t offset = skip_spaces(0);
        is_array_ = text[offset] == '[';
        offset = skip_spaces(offset + is_array_);
        for (size_t count = 0; offset < text.size() && !(is_array_ && text[offset] == ']');) {
            if (blocks_.empty() || ++count == JSON_BLOCK_RECORDS ||
                offset - blocks_.back() > JSON_BLOCK_BYTES) {
                blocks_.push_back(offset);
                count = 0;
            }
            offset = next_record(end_of_record(offset));
        }
        blocks_.push_back(offset);
        if (is_array_ && offset == text.size())
            refuse(offset - 1, "the array is cut off");
        if (is_array_ && skip_spaces(offset + 1) < text.size())
            refuse(skip_spaces(offset + 1), "something follows the array");
    }

    size_t block_count() const
    {
        return blocks_.size() - 1;
    }

    Runs parse(size_t block) const
    {
        Runs runs;
        parse_records(records_of(block), runs);
        return runs;
    }

    size_t line_of(size_t block, size_t row) const
    {
        return line_at(records_of(block)[row]);
    }

  private:
    size_t line_at(std::string_view record) const
    {
        return lines_.line_at(record.data() - text_.data());
    }

    [[noreturn]] void refuse(size_t offset, std::string_view fault, Status status = BROKEN) const
    {
        size_t line = lines_.line_at(offset);
        throw Refusal{status, join("The JSON cannot be read in line ", line, ": ", fault, "."), "",
                      line};
    }

    size_t skip_spaces(size_t offset) const
    {
        return std::min(text_.find_first_not_of(" \t\r\n", offset), text_.size());
    }

    // Arrow takes records only without the array around them, so this follows their brackets.
    size_t end_of_record(size_t start) const
    {
        if (text_[start] != '{')
            refuse(start, R"(each row must be a record, such as {"a": 1, "b": "x"})", UNUSABLE);
        size_t depth = 0;
        size_t end = std::min(text_.size(), start + MAX_ROW_BYTES);
        for (size_t offset = start; offset < end; offset++) {
            char byte = text_[offset];
            if (byte == '"')
                offset = closing_quote(text_, offset);
            else if ((byte == '{' || byte == '[') && ++depth > MAX_DEPTH)
                refuse(start, join("a record is nested more than ", MAX_DEPTH, " deep"), UNUSABLE);
            else if ((byte == '}' || byte == ']') && --depth == 0)
                return offset + 1;
        }
        refuse(start, join("a record is cut off, or has more than ", MAX_ROW_BYTES, " bytes"));
    }

    size_t next_record(size_t offset) const
    {
        offset = skip_spaces(offset);
        if (!is_array_ || offset == text_.size() || text_[offset] == ']')
            return offset;
        if (text_[offset] != ',')
            refuse(offset, "a comma is missing after a record");
        return skip_spaces(offset + 1);
    }

    std::vector<std::string_view> records_of(size_t block) const
    {
        std::vector<std::string_view> records;
        for (size_t start = blocks_[block]; start < blocks_[block + 1];) {
            size_t end = end_of_record(start);
            records.push_back(text_.substr(start, end - start));
            start = next_record(end);
        }
        return records;
    }

    // Arrow refuses a key whose type changes. Halving gets past that, and finds a broken record.
    // NOLINTNEXTLINE(misc-no-recursion)
    void parse_records(std::span<const std::string_view> records, Runs &runs) const
    {
        std::string lines;
        for (std::string_view record : records)
            append_record(record, lines);
        std::unique_ptr<arrow::json::BlockParser> parser;
        check(arrow::json::BlockParser::Make(arrow::json::ParseOptions::Defaults(), &parser));
        arrow::Status status = parser->Parse(arrow::Buffer::FromString(std::move(lines)));
        if (status.ok() && static_cast<size_t>(parser->num_rows()) == records.size()) {
            std::shared_ptr<arrow::Array> run;
            check(parser->Finish(&run));
            runs.push_back(std::static_pointer_cast<arrow::StructArray>(run));
        } else if (status.IsOutOfMemory()) {
            throw std::bad_alloc();
        } else if (records.size() == 1) {
            std::string_view reason = status.message();
            reason = reason.substr(0, std::min(reason.rfind(" in row "), size_t{300}));
            refuse(records[0].data() - text_.data(),
                   reason.substr(0, reason.size() - reason.ends_with('.')));
        } else {
            parser.reset();
            parse_records(records.first(records.size() / 2), runs);
            parse_records(records.subspan(records.size() / 2), runs);
        }
    }

    std::string_view text_;
    Lines lines_;
    bool is_array_ = false;
    std::vector<size_t> blocks_; // where each starts, and then where the last ends
};

void append_cells(const arrow::StructArray &run, const std::string &key, std::vector<Cell> &cells)
{
    size_t first = cells.size();
    cells.resize(first + run.length());
    int place = run.struct_type()->GetFieldIndex(key);
    if (place < 0)
        return;
    const arrow::Array *values = run.field(place).get();
    auto kind = arrow::json::Kind::FromTag(run.type()->field(place)->metadata());
    const auto *truths = dynamic_cast<const arrow::BooleanArray *>(values);
    const auto *texts = dynamic_cast<const arrow::DictionaryArray *>(values);
    for (int64_t row = 0; row < run.length(); row++) {
        if (truths && truths->IsValid(row))
            cells[first + row] = {truths->Value(row) ? "true" : "false"};
        else if (texts && texts->IsValid(row))
            cells[first + row] = {text_at(*texts->dictionary(), texts->GetValueIndex(row)),
                                  kind == arrow::json::Kind::kString};
    }
}

// In the order of their coming.
struct Keys {
    std::vector<std::string> names;
    std::map<std::string, bool> is_nested;

    void add(const std::string &name, bool has_nested_value)
    {
        auto [entry, is_new] = is_nested.try_emplace(name);
        entry->second |= has_nested_value;
        if (is_new)
            names.push_back(name);
        check_column_count(names.size());
    }
};

Keys find_keys(const JsonFile &file)
{
    std::vector<Keys> blocks(file.block_count());
    run_in_parallel(blocks.size(), [&](size_t block) {
        for (const std::shared_ptr<arrow::StructArray> &run : file.parse(block)) {
            for (const std::shared_ptr<arrow::Field> &field : run->type()->fields())
                blocks[block].add(field->name(), arrow::is_nested(field->type()->id()));
        }
    });
    Keys all;
    for (Keys &keys : blocks) {
        for (const std::string &name : keys.names)
            all.add(name, keys.is_nested[name]);
    }
    return all;
}

} // namespace

void read_json(std::string_view text, Import &import)
{
    const Options &options = import.options;
    JsonFile file(text);
    Keys keys = find_keys(file);
    std::vector<Choice> choices = choose_columns(keys.names, options);
    std::erase_if(choices, [&](const Choice &choice) {
        bool is_nested = keys.is_nested[keys.names[choice.source]];
        if (is_nested)
            leave_out(choice, "it has arrays or objects, where each record should have one value",
                      import.table);
        return is_nested;
    });

    TextSource source{file.block_count()};
    source.parse = [&](size_t block) -> TextSource::Block {
        return [&, runs = file.parse(block)](size_t place, std::vector<Cell> &cells) {
            cells.clear();
            for (const std::shared_ptr<arrow::StructArray> &run : runs)
                append_cells(*run, keys.names[place], cells);
        };
    };
    source.line_of = [&](size_t block, size_t row) { return file.line_of(block, row); };
    source.style = {.dates = options.dates, .is_json = true};
    std::vector<Draft> drafts = read_text_columns(source, choices, import.table);
    add_columns(drafts, import.table, import.output);
}

} // namespace importer
