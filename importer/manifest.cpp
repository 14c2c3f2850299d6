#include "importer/manifest.hpp"

#include <algorithm>

#include "importer/refusal.hpp"

namespace importer
{
namespace
{

json_t *json_size(size_t size)
{
    return json_integer(static_cast<json_int_t>(size));
}

void require(bool is_sound)
{
    if (!is_sound)
        throw Refusal{BROKEN, "The manifest does not describe the data."};
}

size_t size_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    require(json_is_integer(value) && json_integer_value(value) >= 0);
    return static_cast<size_t>(json_integer_value(value));
}

std::string text_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    require(json_is_string(value));
    return json_string_value(value);
}

Column read_column(const json_t *entry, size_t rows, size_t data_bytes)
{
    auto require_within = [&](size_t offset, size_t count, size_t bytes) {
        require(offset <= data_bytes && count <= (data_bytes - offset) / bytes);
    };
    std::optional<Type> kind = parse_type(text_in(entry, "kind"));
    std::optional<Type> dtype = parse_type(text_in(entry, "dtype"));
    require(kind && dtype && dtype->dtype);
    Column column{text_in(entry, "name"), kind->kind, *dtype->dtype, size_in(entry, "offset")};
    require_within(column.offset, rows, gpu_dtype_bytes(column.dtype));
    if (column.kind == Kind::CATEGORY) {
        const json_t *labels = json_object_get(entry, "labels");
        column.label_count = size_in(labels, "count");
        column.label_offset = size_in(labels, "offset");
        column.label_bytes = size_in(labels, "bytes");
        require(gpu_dtype_is_integer(column.dtype));
        require_within(column.label_offset, column.label_count + 1, sizeof(uint64_t));
        require_within(column.label_offset + (column.label_count + 1) * sizeof(uint64_t),
                       column.label_bytes, 1);
    }
    return column;
}

} // namespace

json_t *json_sentence(std::string text)
{
    if (json_t *string = json_string(text.c_str()); string && text.find('\0') == std::string::npos)
        return string;
    std::replace_if(
        text.begin(), text.end(), [](unsigned char byte) { return byte == 0 || byte > 127; }, '?');
    return json_string(text.c_str());
}

json_t *write_manifest(const Table &table)
{
    json_t *columns = json_array();
    for (const Column &column : table.columns) {
        json_t *entry =
            json_pack("{ss ss ss so}", "name", column.name.c_str(), "kind", kind_name(column.kind),
                      "dtype", gpu_dtype_name(column.dtype), "offset", json_size(column.offset));
        if (column.kind == Kind::CATEGORY)
            json_object_set_new(entry, "labels",
                                json_pack("{so so so}", "count", json_size(column.label_count),
                                          "offset", json_size(column.label_offset), "bytes",
                                          json_size(column.label_bytes)));
        json_array_append_new(columns, entry);
    }
    json_t *warnings = json_array();
    for (const std::string &warning : table.warnings)
        json_array_append_new(warnings, json_sentence(warning));
    return json_pack("{so so so}", "rows", json_size(table.rows), "columns", columns, "warnings",
                     warnings);
}

Table read_manifest(std::string_view text, size_t data_bytes)
{
    json_t *manifest = json_loadb(text.data(), text.size(), 0, nullptr);
    Table table;
    table.rows = size_in(manifest, "rows");
    const json_t *columns = json_object_get(manifest, "columns");
    require(json_array_size(columns) > 0);
    for (size_t place = 0; place < json_array_size(columns); place++)
        table.columns.push_back(
            read_column(json_array_get(columns, place), table.rows, data_bytes));
    json_decref(manifest);
    return table;
}

} // namespace importer
