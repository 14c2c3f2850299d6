/* Tells a date that was typed without its quotes from the arithmetic that it parses as. */
#pragma once

#include "gpu/dtype.h"

static inline bool gpu_is_recent_year(gpu_int128 number)
{
    return number >= 1900 && number < 2100;
}

/* As do 2013-06-01, 2013-06, 2013/6/1 and 6/1/2013. `text` begins with a number. */
bool gpu_begins_like_date(const char *text);
