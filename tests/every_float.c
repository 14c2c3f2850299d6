/* Checks the printing of every finite positive float32. It takes minutes, so the test script leaves
 * it out: run it after changing how numbers are read or printed. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/float_check.h"

int main(void)
{
    size_t wrong = 0;
    union {
        uint32_t bits;
        float value;
    } number = {0};
    for (; isfinite(number.value); number.bits++) {
        if (!is_printed_well(number.value) && wrong++ < 10)
            printf("%a is printed wrongly\n", number.value);
    }
    printf("%u floats, %zu wrong\n", number.bits, wrong);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
