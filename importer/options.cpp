#include "importer/options.hpp"

#include <algorithm>
#include <arrow/util/utf8.h>
#include <charconv>
#include <jansson.h>
#include <map>

#include "importer/cells.hpp"
#include "importer/refusal.hpp"

namespace importer
{
namespace
{

using Places = std::map<std::string, size_t>;

[[noreturn]] void refuse_option(const char *option, std::string_view value, const char *wanted)
{
    throw Refusal{UNUSABLE, join("?", option, "= must be ", wanted, ", not ", cite(value), "."),
                  option};
}

// Splits at commas, but since a name may hold one, an item grows until `take` accepts it. Returns
// what was left over.
template <typename Take> std::string take_items(const std::string &list, Take take)
{
    size_t start = 0;
    for (size_t end = 0; end <= list.size(); end++) {
        if ((end == list.size() || list[end] == ',') &&
            take(std::string(trim(std::string_view(list).substr(start, end - start)))))
            start = end + 1;
    }
    return list.substr(std::min(start, list.size()));
}

void parse_types(const std::string &list, Options &options)
{
    std::string rest = take_items(list, [&](const std::string &item) {
        size_t colon = item.rfind(':');
        if (colon == std::string::npos)
            return false;
        std::optional<Type> type = parse_type(std::string(trim(item.substr(colon + 1))));
        if (type)
            options.types.emplace_back(trim(item.substr(0, colon)), *type);
        return type.has_value();
    });
    if (!rest.empty())
        refuse_option("types", rest, "NAME:TYPE, with category, time, number or a dtype as TYPE");
}

char parse_mark(const char *option, const std::string &value, std::string_view marks,
                const char *wanted)
{
    static const std::map<std::string, char> NAMED = {
        {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'},  {"\\t", '\t'},
        {"bar", '|'},   {"space", ' '},     {"point", '.'},
    };
    auto named = NAMED.find(value);
    char mark = named != NAMED.end() ? named->second : value[0];
    if ((named == NAMED.end() && value.size() != 1) || marks.find(mark) == std::string::npos)
        refuse_option(option, value, wanted);
    return mark;
}

void parse_option(const std::string &name, const std::string &value, Options &options)
{
    if (name == "columns") {
        if (trim(value).empty())
            refuse_option("columns", value, "a list of names");
        options.columns = value;
    } else if (name == "types") {
        parse_types(value, options);
    } else if (name == "separator") {
        options.separator = parse_mark("separator", value, ",;\t| :~^!#$%&*/=@",
                                       "comma, semicolon, tab, bar, space or one punctuation mark");
    } else if (name == "decimal") {
        options.decimal = parse_mark("decimal", value, ".,", "point or comma");
    } else if (name == "skip") {
        const char *end = value.data() + value.size();
        auto [stop, error] = std::from_chars(value.data(), end, options.skip.emplace());
        if (stop != end || error != std::errc{})
            refuse_option("skip", value, "a number of lines");
    } else if (name == "header") {
        options.header = parse_bool(value);
        if (!options.header)
            refuse_option("header", value, "true or false");
    } else if (name == "dates") {
        if (value != "dmy" && value != "mdy")
            refuse_option("dates", value, "dmy or mdy");
        options.dates = value == "dmy" ? DateOrder::DAY_FIRST : DateOrder::MONTH_FIRST;
    } else if (name == "encoding") {
        // A slash would let iconv drop or replace characters.
        if (value.empty() || value.find_first_of("/,") != std::string::npos)
            refuse_option("encoding", value, "the name of an encoding, such as windows-1252");
        options.encoding = value;
    } else {
        throw Refusal{UNUSABLE, join("There is no option ", cite(name), "."), name};
    }
}

std::string tidy_heading(std::string heading, size_t place)
{
    if (heading.size() > MAX_NAME_BYTES)
        throw Refusal{UNUSABLE, join("The heading of column ", place + 1, " has more than ",
                                     MAX_NAME_BYTES, " bytes, which is the limit.")};
    if (!arrow::util::ValidateUTF8(heading))
        throw Refusal{BROKEN, join("The heading of column ", place + 1, " is not UTF-8.")};
    std::erase(heading, '\r');
    std::replace_if(
        heading.begin(), heading.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
    return std::string(trim(heading));
}

// A heading that is sound keeps its name, whatever the others are renamed to.
std::vector<Choice> name_columns(const std::vector<std::string> &headings, Places &places)
{
    std::vector<Choice> all;
    for (const std::string &heading : headings) {
        all.push_back({all.size(), tidy_heading(heading, all.size())});
        if (!all.back().name.empty())
            places.emplace(all.back().name, all.back().source);
    }
    Places copies;
    for (Choice &column : all) {
        column.is_unnamed = column.name.empty();
        std::string stem = column.is_unnamed ? join("column", column.source + 1) : column.name;
        column.name = stem;
        while (places.emplace(column.name, column.source).first->second != column.source)
            column.name = join(stem, "_", ++copies[stem] + 1);
        if (column.name != headings[column.source])
            column.renaming =
                join("Column ", column.source + 1, ", whose heading is ",
                     cite(headings[column.source]), ", is named ", cite(column.name), ".");
    }
    return all;
}

[[noreturn]] void refuse_name(const char *option, const std::string &name,
                              const std::vector<Choice> &all)
{
    constexpr size_t LISTED = 12;
    std::string names;
    for (size_t place = 0; place < std::min(all.size(), LISTED); place++)
        names += join(place ? ", " : "", cite(all[place].name));
    throw Refusal{UNUSABLE,
                  join("?", option, "= names ", cite(name), ", but the file's columns are ", names,
                       all.size() > LISTED ? " and more." : "."),
                  option};
}

} // namespace

const char *kind_name(Kind kind)
{
    constexpr const char *NAMES[] = {"number", "time", "category"};
    return NAMES[static_cast<int>(kind)];
}

std::optional<Type> parse_type(const std::string &name)
{
    for (Kind kind : {Kind::NUMBER, Kind::TIME, Kind::CATEGORY}) {
        if (name == kind_name(kind))
            return Type{kind};
    }
    gpu_dtype dtype = GPU_FLOAT64;
    if (gpu_dtype_parse(name.c_str(), &dtype))
        return Type{Kind::NUMBER, dtype};
    return {};
}

Options parse_options(const json_t *request)
{
    Options options;
    const char *name = nullptr;
    const json_t *value = nullptr;
    json_object_foreach (const_cast<json_t *>(request), name, value) {
        if (json_is_string(value))
            parse_option(name, json_string_value(value), options);
    }
    return options;
}

void check_column_count(size_t count)
{
    if (count > MAX_COLUMNS)
        throw Refusal{UNUSABLE, join("The file has more than ", MAX_COLUMNS,
                                     " columns, which is the limit.")};
}

std::vector<Choice> choose_columns(const std::vector<std::string> &headings, const Options &options)
{
    check_column_count(headings.size());
    Places places;
    std::vector<Choice> all = name_columns(headings, places);
    for (const auto &[name, type] : options.types) {
        if (!places.contains(name))
            refuse_name("types", name, all);
        all[places[name]].type = type;
    }
    if (options.columns.empty())
        return all;

    std::vector<Choice> chosen;
    std::vector<bool> is_chosen(all.size());
    std::string rest = take_items(options.columns, [&](const std::string &name) {
        auto found = places.find(name);
        if (found == places.end())
            return false;
        if (is_chosen[found->second])
            throw Refusal{UNUSABLE, join("?columns= names ", cite(name), " twice."), "columns"};
        is_chosen[found->second] = true;
        chosen.push_back(all[found->second]);
        return true;
    });
    if (!rest.empty())
        refuse_name("columns", rest.substr(0, rest.find(',')), all);
    return chosen;
}

} // namespace importer
