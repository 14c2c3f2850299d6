#include "base/duration.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/common.h"

/* A bare number is refused: dcgm-exporter means ms by it, and nvidia-smi seconds. */
double base_duration_parse_ms(const char *text)
{
    static const struct {
        const char *name;
        double ms;
    } UNITS[] = {{"ms", 1},      {"s", 1000},    {"sec", 1000},  {"m", 60000},
                 {"min", 60000}, {"h", 3600000}, {"d", 86400000}};
    if (strcmp(text, "0") == 0)
        return 0;
    char *end = NULL;
    double amount = strtod(text, &end);
    bool is_plain = end > text && end == text + strspn(text, "0123456789.");
    for (size_t unit = 0; is_plain && unit < COUNT_OF(UNITS); unit++) {
        if (strcasecmp(end + strspn(end, " "), UNITS[unit].name) == 0)
            return amount * UNITS[unit].ms;
    }
    return -1;
}
