// Exports a table whose columns lie in `data`.
#pragma once

#include "importer/table.hpp"

namespace importer
{

// The format is "json", "csv" or "arrow".
void write_file(std::string_view format, const Table &table, const char *data, int descriptor);

} // namespace importer
