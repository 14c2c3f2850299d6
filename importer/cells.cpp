#include "importer/cells.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <strings.h>

namespace importer
{
namespace
{

constexpr size_t MAX_NUMBER_BYTES = 400;
constexpr size_t EXACT_DIGITS = 15;
constexpr int64_t DAY_SECONDS = 86400;
constexpr int64_t MILLION = 1'000'000;

bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

bool is_word(std::string_view text, std::string_view word)
{
    return text.size() == word.size() && (text[0] | ' ') == (word[0] | ' ') &&
           strncasecmp(text.data(), word.data(), word.size()) == 0;
}

struct Cursor {
    std::string_view rest;

    // For a byte or two, a call of memcmp would cost more than the rest of the cell.
    [[gnu::always_inline]] bool take(std::string_view token)
    {
        if (rest.size() < token.size())
            return false;
        for (size_t place = 0; place < token.size(); place++) {
            if (rest[place] != token[place])
                return false;
        }
        rest.remove_prefix(token.size());
        return true;
    }

    // Returns whether it is a minus. Some spreadsheets write U+2212.
    [[gnu::always_inline]] bool take_sign()
    {
        return take("-") || (!take("+") && take("\u2212"));
    }

    // Appends up to `most` digits to `value`, and returns how many.
    size_t take_digits(size_t most, uint64_t &value)
    {
        size_t count = 0;
        for (most = std::min(most, rest.size()); count < most && is_digit(rest[count]); count++)
            value = value * 10 + static_cast<uint64_t>(rest[count] - '0');
        rest.remove_prefix(count);
        return count;
    }

    // Returns -1 if there are too few.
    int take_field(size_t least, size_t most)
    {
        uint64_t value = 0;
        return take_digits(most, value) >= least ? static_cast<int>(value) : -1;
    }
};

// Copies the whole part of a number without the marks between its thousands.
char *copy_whole_part(Cursor &cursor, char decimal_mark, char *out, unsigned &notes)
{
    auto copy_digits = [&] {
        const char *start = out;
        for (; !cursor.rest.empty() && is_digit(cursor.rest[0]); cursor.rest.remove_prefix(1))
            *out++ = cursor.rest[0];
        return out - start;
    };
    auto first = copy_digits();
    if (first == 0 || first > 3 || out[-first] == '0')
        return out;
    while (cursor.take(decimal_mark == '.' ? "," : ".") || cursor.take(" ") || cursor.take("'") ||
           cursor.take("\u00a0") || cursor.take("\u202f") || cursor.take("\u2019")) {
        if (copy_digits() != 3)
            return nullptr;
        notes |= THOUSANDS;
    }
    return out;
}

void note_whole(std::string_view digits, double value, unsigned &notes)
{
    if (digits.size() > 1 && digits[0] == '0')
        notes |= LEADING_ZERO;
    if (digits.size() <= EXACT_DIGITS)
        return;
    char exact[MAX_NUMBER_BYTES];
    char *end = std::to_chars(exact, std::end(exact), value, std::chars_format::fixed, 0).ptr;
    if (!digits.ends_with({exact, end}))
        notes |= LOST_DIGITS;
}

bool parse_any_magnitude(std::string_view text, char decimal_mark, double &value, unsigned &notes)
{
    if (is_word(text, "inf") || is_word(text, "infinity")) {
        value = INFINITY;
        return true;
    }
    if (text.empty() || text.size() > MAX_NUMBER_BYTES ||
        !(is_digit(text[0]) || text[0] == decimal_mark))
        return false;
    char plain[MAX_NUMBER_BYTES];
    Cursor cursor{text};
    char *end = copy_whole_part(cursor, decimal_mark, plain, notes);
    if (!end || cursor.rest.starts_with(decimal_mark == '.' ? ',' : '.'))
        return false;
    bool is_whole = cursor.rest.empty();
    if (cursor.take({&decimal_mark, 1})) {
        *end++ = '.';
        notes |= DECIMAL_MARK;
    }
    end = std::copy(cursor.rest.begin(), cursor.rest.end(), end);
    auto [stop, error] = std::from_chars(plain, end, value);
    if (stop != end || error != std::errc{})
        return false;
    if (is_whole)
        note_whole({plain, end}, value, notes);
    return true;
}

bool is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

// From 1970 to the first day of a month, which is from 1 to 13, in a year from 0.
int64_t days_before(int year, int month)
{
    constexpr int BEFORE[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    constexpr int DAYS_TO_1970 = 719528;
    int leap_days = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    return year * 365 + leap_days + BEFORE[month - 1] + (month > 2 && is_leap(year)) - DAYS_TO_1970;
}

bool count_days(int year, int month, int day, int64_t &days)
{
    if (month < 1 || month > 12 || day < 1)
        return false;
    days = days_before(year, month) + day - 1;
    return days < days_before(year, month + 1);
}

bool take_date(Cursor &cursor, bool is_day_first, int64_t &days, unsigned &notes)
{
    uint64_t first = 0;
    size_t first_digits = cursor.take_digits(4, first);
    // As in 20130601T1015. Without the T it is a number.
    if (first_digits == 4 && cursor.rest.size() > 4 && cursor.rest[4] == 'T' &&
        is_digit(cursor.rest[0])) {
        int month = cursor.take_field(2, 2);
        return count_days(static_cast<int>(first), month, cursor.take_field(2, 2), days);
    }
    char mark = cursor.rest.empty() ? '\0' : cursor.rest[0];
    if (first_digits == 0 || first_digits == 3 || (mark != '-' && mark != '/' && mark != '.'))
        return false;
    cursor.rest.remove_prefix(1);
    int year = static_cast<int>(first);
    int month = cursor.take_field(1, 2);
    int day = static_cast<int>(first);
    if (!cursor.take({&mark, 1}))
        return false;
    if (first_digits == 4) {
        day = cursor.take_field(1, 2);
    } else {
        uint64_t last = 0;
        size_t digits = cursor.take_digits(4, last);
        year = static_cast<int>(last);
        if (digits == 2) {
            year += year < 69 ? 2000 : 1900; // as POSIX has it
            notes |= SHORT_YEAR;
        } else if (digits != 4) {
            return false;
        }
        if (!is_day_first)
            std::swap(day, month);
        if (day != month)
            notes |= day > 12 ? ONE_ORDER : EITHER_ORDER;
    }
    return count_days(year, month, day, days);
}

bool take_fraction(Cursor &cursor, int64_t &nanoseconds, unsigned &notes)
{
    uint64_t fraction = 0;
    size_t digits = cursor.take_digits(9, fraction);
    for (size_t place = digits; place < 9; place++)
        fraction *= 10;
    nanoseconds = static_cast<int64_t>(fraction);
    uint64_t finer = 0;
    cursor.take_digits(18, finer);
    if (finer > 0)
        notes |= LOST_PRECISION;
    return digits > 0;
}

// After ISO 8601's T, the colons and the minutes may be left out.
bool take_clock(Cursor &cursor, bool is_iso, int64_t &seconds, int64_t &nanoseconds,
                unsigned &notes)
{
    auto has_field = [&] {
        return cursor.take(":") || (is_iso && !cursor.rest.empty() && is_digit(cursor.rest[0]));
    };
    int hour = cursor.take_field(1, 2);
    int minute = has_field() ? cursor.take_field(2, 2) : is_iso ? 0 : -1;
    int second = 0;
    if (has_field()) {
        second = cursor.take_field(2, 2);
        if ((cursor.take(".") || cursor.take(",")) && !take_fraction(cursor, nanoseconds, notes))
            return false;
    }
    if (!cursor.take(" "))
        cursor.take("\u202f");
    bool is_afternoon = cursor.take("PM") || cursor.take("pm");
    if (is_afternoon || cursor.take("AM") || cursor.take("am")) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + (is_afternoon ? 12 : 0);
        cursor.take(" ");
    }
    seconds += hour * 3600 + minute * 60 + second;
    bool is_end_of_day = hour == 24 && minute == 0 && second == 0 && nanoseconds == 0;
    return hour >= 0 && (hour < 24 || is_end_of_day) && minute >= 0 && minute < 60 && second >= 0 &&
           second <= 60; // A leap second is the next minute's first, as in POSIX.
}

bool take_zone(Cursor &cursor, int64_t &seconds, unsigned &notes)
{
    if (cursor.rest.empty() || cursor.take("Z") || cursor.take("z") || cursor.take("UTC") ||
        cursor.take("GMT"))
        return true;
    bool is_west = cursor.take("-");
    if (!is_west && !cursor.take("+"))
        return false;
    int hours = cursor.take_field(2, 2);
    int minutes = cursor.take(":") || !cursor.rest.empty() ? cursor.take_field(2, 2) : 0;
    int offset = hours * 3600 + minutes * 60;
    seconds += is_west ? offset : -offset;
    if (offset != 0)
        notes |= TIME_ZONE;
    return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
}

char *write_field(char *out, int64_t value, int digits, char after)
{
    for (int place = digits - 1; place >= 0; place--, value /= 10)
        out[place] = static_cast<char>('0' + value % 10);
    out[digits] = after;
    return out + digits + 1;
}

} // namespace

bool is_missing_word(std::string_view text)
{
    return text.size() <= 4 &&
           (is_word(text, "NA") || is_word(text, "N/A") || is_word(text, "#N/A") ||
            is_word(text, "NaN") || is_word(text, "-NaN") || is_word(text, "null"));
}

std::optional<bool> parse_bool(std::string_view text)
{
    if (is_word(text, "true"))
        return true;
    if (is_word(text, "false"))
        return false;
    return {};
}

std::optional<bool> parse_foreign_bool(std::string_view text)
{
    if (is_word(text, "wahr") || is_word(text, "vrai"))
        return true;
    if (is_word(text, "falsch") || is_word(text, "faux"))
        return false;
    return {};
}

bool parse_whole(std::string_view text, int64_t &value, unsigned &notes)
{
    Cursor cursor{text};
    bool is_negative = cursor.take_sign();
    while (cursor.rest.size() > 1 && cursor.rest[0] == '0' && is_digit(cursor.rest[1])) {
        cursor.rest.remove_prefix(1);
        notes |= LEADING_ZERO;
    }
    uint64_t magnitude = 0;
    size_t digits = cursor.take_digits(19, magnitude);
    if (digits == 0 || !cursor.rest.empty() || magnitude > uint64_t{INT64_MAX} + is_negative)
        return false;
    if (digits > EXACT_DIGITS && static_cast<uint64_t>(static_cast<double>(magnitude)) != magnitude)
        notes |= LOST_DIGITS;
    value = static_cast<int64_t>(is_negative ? 0 - magnitude : magnitude);
    return true;
}

bool parse_real(std::string_view text, char decimal_mark, double &value, unsigned &notes)
{
    static constexpr double POWERS[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                        1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    Cursor cursor{text};
    bool is_negative = cursor.take_sign();
    std::string_view magnitude = cursor.rest;
    // Most numbers are a quotient of two exact doubles, which one division rounds rightly.
    uint64_t digits = 0;
    size_t whole = cursor.take_digits(EXACT_DIGITS, digits);
    bool has_mark = cursor.take({&decimal_mark, 1});
    size_t decimals = cursor.take_digits(EXACT_DIGITS - whole, digits);
    if (cursor.rest.empty() && whole > 0 && (has_mark || magnitude[0] != '0' || whole == 1)) {
        value = static_cast<double>(digits) / POWERS[decimals];
        notes |= has_mark ? unsigned{DECIMAL_MARK} : 0;
    } else if (has_mark && whole > 0 && decimal_mark == '.') {
        auto [stop, error] = std::from_chars(magnitude.begin(), magnitude.end(), value);
        if (stop != magnitude.end() || error != std::errc{})
            return false;
        notes |= DECIMAL_MARK;
    } else if (!parse_any_magnitude(magnitude, decimal_mark, value, notes)) {
        return false;
    }
    value = is_negative ? -value : value;
    return true;
}

[[gnu::flatten]] bool parse_time(std::string_view text, bool is_day_first, double &seconds,
                                 unsigned &notes)
{
    Cursor cursor{text};
    int64_t days = 0;
    if (!take_date(cursor, is_day_first, days, notes))
        return false;
    int64_t whole = days * DAY_SECONDS;
    int64_t nanoseconds = 0;
    bool is_iso = cursor.take("T") || cursor.take("t");
    if ((is_iso || cursor.take(" ") || cursor.take(", ")) &&
        !(take_clock(cursor, is_iso, whole, nanoseconds, notes) && take_zone(cursor, whole, notes)))
        return false;
    seconds = to_seconds(whole, nanoseconds, notes);
    return cursor.rest.empty();
}

bool is_number(std::string_view text, unsigned &notes)
{
    double value = 0;
    return parse_real(text, '.', value, notes) || parse_real(text, ',', value, notes);
}

bool is_time(std::string_view text)
{
    double seconds = 0;
    unsigned notes = 0;
    return parse_time(text, true, seconds, notes) || parse_time(text, false, seconds, notes);
}

double to_seconds(int64_t whole_seconds, int64_t nanoseconds, unsigned &notes)
{
    constexpr int64_t EXACT_SECONDS = int64_t{1} << 33; // within which microseconds differ
    auto whole = static_cast<double>(whole_seconds);
    int64_t microseconds = nanoseconds / 1000;
    if (nanoseconds % 1000 == 0 && whole_seconds > -EXACT_SECONDS && whole_seconds < EXACT_SECONDS)
        return static_cast<double>(whole_seconds * MILLION + microseconds) / 1e6;
    double seconds = whole + static_cast<double>(nanoseconds) / 1e9;
    if (std::llround((seconds - whole) * 1e9) != nanoseconds)
        notes |= LOST_PRECISION;
    return seconds;
}

int64_t to_microseconds(double seconds)
{
    double whole = std::floor(seconds);
    return static_cast<int64_t>(whole) * MILLION + std::llround((seconds - whole) * 1e6);
}

char *write_time(double seconds, char *out)
{
    int64_t first_day = days_before(0, 1);
    if (!(seconds >= static_cast<double>(first_day * DAY_SECONDS) &&
          seconds < static_cast<double>(days_before(10000, 1) * DAY_SECONDS)))
        return out;
    int64_t microseconds = to_microseconds(seconds) - first_day * DAY_SECONDS * MILLION;
    int64_t whole = microseconds / MILLION;
    int64_t days = first_day + whole / DAY_SECONDS;
    auto year = static_cast<int>((days - first_day) / 366);
    while (days_before(year, 13) <= days)
        year++;
    int month = 1;
    while (days_before(year, month + 1) <= days)
        month++;
    out = write_field(out, year, 4, '-');
    out = write_field(out, month, 2, '-');
    out = write_field(out, days - days_before(year, month) + 1, 2, 'T');
    out = write_field(out, whole / 3600 % 24, 2, ':');
    out = write_field(out, whole / 60 % 60, 2, ':');
    if (microseconds % MILLION == 0)
        return write_field(out, whole % 60, 2, 'Z');
    return write_field(write_field(out, whole % 60, 2, '.'), microseconds % MILLION, 6, 'Z');
}

} // namespace importer
