#include "gpu/expr/unquoted_date.h"

#include <ctype.h>
#include <stdlib.h>

bool gpu_begins_like_date(const char *text)
{
    long numbers[3] = {0};
    size_t count = 0;
    const char *next = text;
    for (char *end; count < 3 && isdigit((unsigned char)*next);) {
        numbers[count++] = strtol(next, &end, 10);
        next = end + (count < 3 && (*end == '-' || *end == '/'));
    }
    if (count == 2)
        return gpu_is_recent_year(numbers[0]) && numbers[1] <= 12 &&
               next - text == sizeof "2013-06" - 1 && text[4] == '-';
    return count == 3 && (gpu_is_recent_year(numbers[0]) ? numbers[1] <= 12 && numbers[2] <= 31
                                                         : numbers[0] <= 31 && numbers[1] <= 31 &&
                                                               gpu_is_recent_year(numbers[2]));
}
