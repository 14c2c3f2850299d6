/* Prints every finite positive float32, and reads it back both through a double and with our own
 * reader. It takes minutes, so the test script leaves it out. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/formats/json/charconv.h"
#include "api/formats/json/number.h"

int main(void)
{
    size_t checked = 0;
    size_t wrong = 0;
    char text[64] = "";
    for (union {
             uint32_t bits;
             float value;
         } number = {0};
         isfinite(number.value); number.bits++) {
        const char *end = api_charconv_write(GPU_FLOAT32, &number.value, 1, text) - 1;
        const char *cursor = text;
        float read = NAN;
        checked++;
        if (api_number_read(&cursor, false, GPU_FLOAT32, &read) || cursor != end ||
            read != number.value || (float)api_charconv_read(text, end) != number.value) {
            printf("%a printed as %.*s\n", number.value, (int)(end - text), text);
            wrong++;
        }
    }
    printf("%zu floats, %zu wrong\n", checked, wrong);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
