#include "api/formats/json/float_text.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum { FRACTION_BITS = 23, INTEGER_EXPONENT = 150, DIGITS = 16 };

/* The float is `mantissa` / 2^`halvings`. Scaled by 10^`decimals`, the numbers that read back to it
 * span at least 1 and less than 10. So they hold at most one multiple of ten, which is then the
 * shortest, and otherwise the nearest integer is. In this range it is all exact in 64 bits. */
static uint32_t shortest_digits(uint64_t mantissa, unsigned halvings, unsigned decimals)
{
    static const uint32_t POWERS_OF_FIVE[] = {
        1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625};
    /* Fixed point, with `shift` bits of fraction. */
    unsigned shift = 1 + halvings - decimals;
    uint64_t reach = POWERS_OF_FIVE[decimals];
    uint64_t scaled = 2 * mantissa * reach;
    uint64_t tens = ((scaled + reach) >> shift) / 10 * 10;
    uint64_t nearest_even =
        (scaled + (UINT64_C(1) << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift;
    uint64_t take_tens = -(uint64_t)(tens << shift > scaled - reach); /* too random to branch on */
    return (uint32_t)((tens & take_tens) | (nearest_even & ~take_tens));
}

/* Eight digits' values, one to a byte, with the first in the lowest. */
static uint64_t spread_digits(uint64_t value)
{
    uint64_t quads = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (quads * 5243 >> 19) & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (quads - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
    return tens | (pairs - tens * 10) << 8;
}

static void write_digits(char *out, unsigned __int128 digits)
{
    const uint64_t zeros = 0x3030303030303030;
    digits |= (unsigned __int128)zeros << 64 | zeros;
    memcpy(out, &digits, sizeof digits);
}

char *api_float_text_write(float value, char *out)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t fraction = bits & ((1U << FRACTION_BITS) - 1);
    /* Below a power of two the floats are closer together, which the method does not allow for. */
    if (!(fabsf(value) >= 1e-4F && fabsf(value) < 0x1p24F) || fraction == 0)
        return NULL;
    unsigned halvings = INTEGER_EXPONENT - (bits >> FRACTION_BITS & 0xff);
    unsigned decimals = (halvings * 1233 + 4095) >> 12; /* times log10(2), rounded up */
    uint32_t number = shortest_digits(fraction | 1U << FRACTION_BITS, halvings, decimals);

    /* The number has seven to nine digits, set right in a field of sixteen. */
    uint64_t last_eight = spread_digits(number % 100000000);
    unsigned __int128 field = (unsigned __int128)last_eight << 64 | (uint64_t)(number / 100000000)
                                                                        << 56;
    unsigned length = 7U + (number >= 10000000) + (number >= 100000000);
    unsigned trailing_zeros = last_eight ? (unsigned)__builtin_clzll(last_eight) / 8 : 8;
    unsigned whole_digits = length > decimals ? length - decimals : 1;

    *out = '-';
    out += bits >> 31;
    write_digits(out, field >> 8 * (DIGITS - decimals - whole_digits));
    out += whole_digits;
    if (trailing_zeros >= decimals)
        return out;
    *out++ = '.';
    write_digits(out, field >> 8 * (DIGITS - decimals));
    return out + decimals - trailing_zeros;
}
