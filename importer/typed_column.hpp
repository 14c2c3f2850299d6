// Adds a column of Arrow's arrays to the table.
#pragma once

#include <arrow/type_fwd.h>

#include "importer/readers.hpp"

namespace importer
{

// `arrays` are valid, of that type, and in the order of their rows. If the type has no kind, the
// column is left out with a warning.
void add_typed_column(const Choice &choice, const std::shared_ptr<arrow::DataType> &type,
                      arrow::ArrayVector arrays, Import &import);

// Whether that would use the arrays.
bool has_kind(const arrow::DataType &type);

std::shared_ptr<arrow::DataType> arrow_type_of(gpu_dtype dtype);

// The array has a type of text or of bytes.
std::string_view text_at(const arrow::Array &array, int64_t row);

} // namespace importer
