// The options of an upload, checked, and the columns that they choose.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "importer/dtypes.hpp"

struct json_t;

namespace importer
{

enum class Kind { NUMBER, TIME, CATEGORY };
enum class DateOrder { UNKNOWN, DAY_FIRST, MONTH_FIRST };

const char *kind_name(Kind kind);

// What `types` asks of a column.
struct Type {
    Kind kind;
    std::optional<gpu_dtype> dtype = {};

    const char *name() const
    {
        return dtype ? gpu_dtype_name(*dtype) : kind_name(kind);
    }
};

std::optional<Type> parse_type(const std::string &name);

struct Options {
    std::string columns;
    std::vector<std::pair<std::string, Type>> types;
    char separator = 0; // each of these is zero or empty unless it was given
    char decimal = 0;
    std::optional<size_t> skip;
    std::optional<bool> header;
    DateOrder dates = DateOrder::UNKNOWN;
    std::string encoding;
};

Options parse_options(const json_t *request);

struct Choice {
    size_t source; // the column's place in the file
    std::string name;
    std::optional<Type> type = {};
    bool is_unnamed = false;
    std::string renaming = {}; // a warning, if the name is not the file's heading
};

void check_column_count(size_t count);

// Gives the columns distinct, usable names, and picks those that `columns` lists, in its order.
std::vector<Choice> choose_columns(const std::vector<std::string> &headings,
                                   const Options &options);

} // namespace importer
