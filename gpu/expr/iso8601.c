#include "gpu/expr/iso8601.h"

#include <ctype.h>
#include <string.h>

enum { MAX_BYTES = 63, SECONDS_PER_DAY = 86400 };

/* After a failure it stays so, and numbers are 0. */
struct reader {
    const char *next;
    bool has_failed;
};

static size_t count_digits(const struct reader *reader)
{
    return strspn(reader->next, "0123456789");
}

static bool take(struct reader *reader, const char *marks)
{
    bool is_there = *reader->next && strchr(marks, *reader->next);
    reader->next += is_there;
    return is_there;
}

static int take_number(struct reader *reader, size_t digits, int lowest, int highest)
{
    int number = 0;
    reader->has_failed |= count_digits(reader) < digits;
    for (; digits > 0 && !reader->has_failed; digits--)
        number = number * 10 + *reader->next++ - '0';
    reader->has_failed |= number < lowest || number > highest;
    return number;
}

/* Since 1970, to the first of a month from 1 to 13. */
static int count_days(int year, int month)
{
    return (int)(timegm(&(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = 1}) /
                 SECONDS_PER_DAY);
}

/* Week 1 is the one with 4 January. */
static int find_first_monday(int year)
{
    int fourth = count_days(year, 1) + 3;
    return fourth - ((fourth + 3) % 7 + 7) % 7;
}

static int take_date(struct reader *reader)
{
    int year = take_number(reader, 4, 0, 9999);
    bool has_hyphens = take(reader, "-");
    int first = count_days(year, 1);
    if (take(reader, "W")) {
        int monday = find_first_monday(year);
        int week = take_number(reader, 2, 1, (find_first_monday(year + 1) - monday) / 7);
        bool has_day = has_hyphens ? take(reader, "-") : count_digits(reader) > 0;
        return monday + 7 * (week - 1) + (has_day ? take_number(reader, 1, 1, 7) - 1 : 0);
    }
    if (count_digits(reader) == 3)
        return first + take_number(reader, 3, 1, count_days(year, 13) - first) - 1;
    if (!has_hyphens && !*reader->next)
        return first;
    int month = take_number(reader, 2, 1, 12);
    first = count_days(year, month);
    if (has_hyphens && !take(reader, "-"))
        return first;
    return first + take_number(reader, 2, 1, count_days(year, month + 1) - first) - 1;
}

/* Seconds as a fraction of whole numbers, so that only one division rounds. */
struct clock {
    long double ticks;
    long double ticks_per_second;
};

/* Hours, and perhaps minutes and seconds, of which the last may have a fraction. */
static struct clock take_clock(struct reader *reader)
{
    int unit = 3600;
    int whole = unit * take_number(reader, 2, 0, 24);
    while (unit > 1 && (take(reader, ":") || count_digits(reader) > 0)) {
        unit /= 60;
        whole += unit * take_number(reader, 2, 0, unit == 1 ? 60 : 59);
    }
    long double digits = 0;
    long double scale = 1;
    if (take(reader, ".,")) {
        reader->has_failed |= count_digits(reader) == 0;
        for (; isdigit((unsigned char)*reader->next); reader->next++) {
            digits = digits * 10 + (*reader->next - '0');
            scale *= 10;
        }
    }
    struct clock clock = {whole * scale + unit * digits, scale};
    reader->has_failed |= clock.ticks > SECONDS_PER_DAY * scale;
    return clock;
}

static int take_zone(struct reader *reader)
{
    take(reader, " ");
    int sign = *reader->next == '-' ? -1 : 1;
    if (take(reader, "Zz") || !take(reader, "+-"))
        return 0;
    int minutes = 60 * take_number(reader, 2, 0, 23);
    if (take(reader, ":") || count_digits(reader) > 0)
        minutes += take_number(reader, 2, 0, 59);
    return sign * 60 * minutes;
}

bool gpu_iso8601_read(struct gpu_label text, double *seconds)
{
    char copy[MAX_BYTES + 1] = "";
    if (text.bytes > MAX_BYTES)
        return false;
    struct reader reader = {memcpy(copy, text.text, text.bytes), false};
    long double moment = (long double)take_date(&reader) * SECONDS_PER_DAY;
    if (take(&reader, "Tt ")) {
        struct clock clock = take_clock(&reader);
        moment -= take_zone(&reader);
        moment = (moment * clock.ticks_per_second + clock.ticks) / clock.ticks_per_second;
    }
    *seconds = (double)moment;
    return !reader.has_failed && reader.next == copy + text.bytes;
}
