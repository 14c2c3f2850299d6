// A table's description as JSON, as importer/README.md gives it.
#pragma once

#include <jansson.h>

#include "importer/table.hpp"

namespace importer
{

// A library's message may quote a file, so bytes that are not UTF-8 become question marks.
json_t *json_sentence(std::string text);

json_t *write_manifest(const Table &table);

// Checks that all that it names lies within the data.
Table read_manifest(std::string_view text, size_t data_bytes);

} // namespace importer
