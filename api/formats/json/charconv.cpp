#include "api/formats/json/charconv.h"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>

namespace
{

template <typename T> constexpr size_t MAX_BYTES = 0;
template <> constexpr size_t MAX_BYTES<float> = sizeof "-1.23456789e-38";
template <> constexpr size_t MAX_BYTES<double> = sizeof "-1.2345678901234567e-308";
template <> constexpr size_t MAX_BYTES<int32_t> = sizeof "-2147483648";
template <> constexpr size_t MAX_BYTES<int64_t> = sizeof "-9223372036854775808";

// The one float whose shortest form, 7.038531e-26, reads back as its neighbour through a double.
constexpr float MISREAD_THROUGH_DOUBLE = 0x1.5c87fap-84F;

template <typename T> const char *special_spelling(T value)
{
    if (std::isnan(value))
        return "\"NaN\"";
    if (std::isinf(value))
        return value > 0 ? "\"Infinity\"" : "\"-Infinity\"";
    if (value == 0)
        return std::signbit(value) ? "-0.0" : "0"; // Python reads -0 as the integer 0
    if (std::is_same_v<T, float> && std::abs(value) == MISREAD_THROUGH_DOUBLE)
        return value > 0 ? "7.0385307e-26" : "-7.0385307e-26";
    return nullptr;
}

template <typename T> char *write_element(T value, char *out)
{
    if constexpr (std::is_same_v<T, float>) {
        if (char *end = api_float_text_write(value, out))
            return end;
    }
    char *limit = out + MAX_BYTES<T>;
    if constexpr (std::is_integral_v<T>) {
        return std::to_chars(out, limit, value).ptr;
    } else {
        // Beyond the exact integers, the fixed form would spell out digits that are not needed.
        constexpr T FIXED_LIMIT = T(uint64_t{1} << std::numeric_limits<T>::digits);
        if (std::abs(value) >= T(1e-4) && std::abs(value) < FIXED_LIMIT)
            return std::to_chars(out, limit, value, std::chars_format::fixed).ptr;
        if (const char *spelling = special_spelling(value))
            return stpcpy(out, spelling);
        return std::to_chars(out, limit, value, std::chars_format::scientific).ptr;
    }
}

template <typename Action> auto with_type(gpu_dtype dtype, Action action)
{
    switch (dtype) {
    case GPU_FLOAT32:
        return action(float{});
    case GPU_FLOAT64:
        return action(double{});
    case GPU_INT32:
        return action(int32_t{});
    case GPU_INT64:
        break;
    }
    return action(int64_t{});
}

} // namespace

double api_charconv_read(const char *begin, const char *end)
{
    double value = 0;
    if (std::from_chars(begin, end, value).ec == std::errc{})
        return value;
    // from_chars does not tell overflow from underflow.
    return std::strtod(begin, nullptr);
}

size_t api_charconv_max_bytes(gpu_dtype dtype)
{
    return with_type(dtype, [](auto zero) { return MAX_BYTES<decltype(zero)>; });
}

char *api_charconv_write(gpu_dtype dtype, const void *elements, size_t length, char *out)
{
    return with_type(dtype, [&](auto zero) {
        for (size_t index = 0; index < length; index++) {
            out = write_element(static_cast<const decltype(zero) *>(elements)[index], out);
            *out++ = ',';
        }
        return out;
    });
}
