/* A routine is a pass that is no sweep: an algorithm of its own, over whole vectors in the device's
 * memory. A back end runs it in turns, between which other jobs run and this one can be stopped. */
#pragma once

#include "base/common.h"
#include "gpu/dtype.h"
#include "gpu/steps/operation.h"

/* The output has `length` elements, unless this says otherwise.
 *
 * SORT     gives the input's dtype, and ARGSORT int64. Both are stable and put NaN last, also when
 *          descending. -0 and 0 are equal, and each keeps its sign.
 * CUMSUM   adds in 64 bits. It gives a float's own dtype, and 64-bit integers for the rest.
 * OFFSETS  replaces each int64 of the output with the sum of those before it. It has no input.
 * WINDOW   gives float64: `reduction` of each element and the `width` - 1 before it, or NaN if
 *          there are fewer. That is SUM, MEAN, STD, VAR, MIN or MAX.
 * MATVEC   reads the input as rows of `width`, and gives an element for each row. That and
 *          `d_vector` are float64 if the input is, and otherwise float32. */
struct gpu_routine {
    enum gpu_operation operation;
    enum gpu_dtype dtype; /* of the input */
    enum gpu_operation reduction;
    bool is_descending;
    size_t length; /* of the input; never 0 */
    size_t width;  /* never 0; that of a window may be more than `length` */
    double ddof;   /* STD and VAR divide by `width` less this, or by 0 if that is negative */

    /* Each is aligned to GPU_ALIGNMENT_BYTES, and has room to the next such address. None is set
     * while the routine is measured. */
    const void *d_input;
    const void *d_vector;
    void *d_output;
    void *d_scratch; /* all that a routine keeps between turns; it starts as garbage */
};

struct gpu_needs {
    size_t scratch_bytes; /* they count in vector-memory */
    size_t turns;         /* at least 1, each of some milliseconds */
};
