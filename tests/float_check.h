#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether a finite float's text reads back to it, through a double and through our own reader, and
 * is what to_chars writes wherever our own printer took it. */
bool is_printed_well(float value);

#ifdef __cplusplus
}
#endif
