// The formats. Each reader fills the table and the output from a whole file, or throws.
#pragma once

#include "importer/table.hpp"

namespace importer
{

struct Import {
    Options options;
    Output output;
    Table table = {};
};

// Tells the format from the content.
void read_file(std::string_view file, Import &import);

// These two take UTF-8 without a byte order mark, and check it.
void read_csv(std::string_view text, Import &import);
void read_json(std::string_view text, Import &import);

void read_parquet(std::string_view file, Import &import);
void read_arrow(std::string_view file, Import &import);

struct NpyFile {
    std::string name;
    std::function<std::string_view(Pages &room)> load;
};
void read_npz(const std::vector<NpyFile> &files, Import &import);

} // namespace importer
