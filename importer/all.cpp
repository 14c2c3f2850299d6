// Arrow's headers take longer to compile than the code, so all of it is compiled as one file.

// GCC takes the included files for headers, where types of unnamed namespaces would be a mistake.
// It also takes the copying of an empty std::optional for a read of its value.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

// NOLINTBEGIN(bugprone-suspicious-include)
#include "importer/cells.cpp"
#include "importer/columnar.cpp"
#include "importer/csv.cpp"
#include "importer/csv_layout.cpp"
#include "importer/dtypes.cpp"
#include "importer/formats.cpp"
#include "importer/json.cpp"
#include "importer/labels.cpp"
#include "importer/lines.cpp"
#include "importer/main.cpp"
#include "importer/manifest.cpp"
#include "importer/npz.cpp"
#include "importer/options.cpp"
#include "importer/refusal.cpp"
#include "importer/resources.cpp"
#include "importer/table.cpp"
#include "importer/text_columns.cpp"
#include "importer/text_piece.cpp"
#include "importer/typed_column.cpp"
#include "importer/writers.cpp"
// NOLINTEND(bugprone-suspicious-include)
