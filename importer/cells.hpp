// What the text of one cell means. Nothing here depends on Arrow or on a locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace importer
{

inline std::string_view trim(std::string_view text)
{
    while (!text.empty() && (text.front() == ' ' || text.front() == '\t'))
        text.remove_prefix(1);
    while (!text.empty() && (text.back() == ' ' || text.back() == '\t'))
        text.remove_suffix(1);
    return text;
}

// What reading cells brought to light, as bits.
enum Note : unsigned {
    LEADING_ZERO = 1 << 0,
    LOST_DIGITS = 1 << 1, // of a whole number, in a float64
    DECIMAL_MARK = 1 << 2,
    THOUSANDS = 1 << 3,
    EITHER_ORDER = 1 << 4, // a date that would be another if day and month changed places
    ONE_ORDER = 1 << 5,    // a date that would be none
    SHORT_YEAR = 1 << 6,
    TIME_ZONE = 1 << 7,
    LOST_PRECISION = 1 << 8, // of a time
};

// These take trimmed text, and add to `notes`.
bool is_missing_word(std::string_view text);
std::optional<bool> parse_bool(std::string_view text);
std::optional<bool> parse_foreign_bool(std::string_view text); // as spreadsheets translate them
bool parse_whole(std::string_view text, int64_t &value, unsigned &notes);
bool parse_real(std::string_view text, char decimal_mark, double &value, unsigned &notes);
bool parse_time(std::string_view text, bool is_day_first, double &seconds, unsigned &notes);

// Whether it is one with either decimal mark, or in either order.
bool is_number(std::string_view text, unsigned &notes);
bool is_time(std::string_view text);

// `nanoseconds` is from 0 to 999,999,999.
double to_seconds(int64_t whole_seconds, int64_t nanoseconds, unsigned &notes);

// Writes ISO 8601 in UTC, to the microsecond, and returns the end. Outside the years 0 to 9999 it
// writes nothing.
constexpr size_t MAX_TIME_BYTES = sizeof "2000-01-01T00:00:00.000000Z";
char *write_time(double seconds, char *out);

// `seconds` is finite, and within 2^43 of zero.
int64_t to_microseconds(double seconds);

} // namespace importer
