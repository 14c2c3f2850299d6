/* The shape of a NumPy array. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { API_MAX_DIMENSIONS = 64 }; /* NumPy's own limit */

struct api_shape {
    size_t rank;
    size_t sizes[API_MAX_DIMENSIONS];
    bool fortran_order; /* only where the order makes a difference */
};
