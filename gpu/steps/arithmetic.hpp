// What each element-wise operation gives. A definition is compiled only for the classes that its
// rule lets reach it.
#pragma once

#include <string_view>

#include "gpu/steps/values.hpp"

namespace gpu
{

// Integers wrap, which only unsigned ones may.
template <typename T> GPU_INLINE auto wrapping(T value)
{
    if constexpr (IS_REAL<T>)
        return value;
    else
        return static_cast<std::make_unsigned_t<T>>(value);
}

template <typename T> GPU_INLINE bool is_nan(T value)
{
    if constexpr (IS_REAL<T>)
        return std::isnan(value);
    else
        return false;
}

template <typename T> GPU_INLINE bool is_negative(T value)
{
    if constexpr (std::is_signed_v<T>)
        return value < 0;
    else
        return false;
}

template <typename T> GPU_INLINE T magnitude(T value)
{
    if constexpr (IS_REAL<T>)
        return std::fabs(value);
    else
        return is_negative(value) ? T(-wrapping(value)) : value;
}

template <typename T> struct Division {
    T quotient;  // rounded down
    T remainder; // with the divisor's sign
};

template <typename T> GPU_INLINE Division<T> divide_down(T a, T b)
{
    if constexpr (IS_REAL<T>) {
        const T truncated = std::fmod(a, b);
        if (b == 0)
            return {a / b, truncated};
        const bool overshot = truncated != 0 && (truncated < 0) != (b < 0);
        const T nearly_whole = (a - truncated) / b - T(overshot);
        const T below = std::floor(nearly_whole);
        return {nearly_whole == 0 ? std::copysign(T(0), a / b)
                                  : below + T(nearly_whole - below > T(0.5)),
                truncated == 0 ? std::copysign(T(0), b)
                : overshot     ? truncated + b
                               : truncated};
    } else {
        // Either of these could trap.
        if (b == 0 || (is_negative(b) && b == T(-1)))
            return {T(wrapping(a) * wrapping(b)), 0};
        const bool overshot = a % b != 0 && is_negative(a) != is_negative(b);
        return {T(a / b - overshot), T(a % b + (overshot ? b : 0))};
    }
}

// A check reports a negative integer exponent.
template <typename T> GPU_INLINE T power(T base, T exponent)
{
    if constexpr (IS_REAL<T>) {
        return exponent == 2 ? base * base : std::pow(base, exponent);
    } else {
        auto product = wrapping(T(1));
        for (auto factor = wrapping(base); exponent > 0; exponent /= 2, factor *= factor)
            product *= exponent % 2 ? factor : 1;
        return T(product);
    }
}

template <gpu_operation Operation> struct Named {
    static constexpr gpu_operation OPERATION = Operation;
};

#define GPU_DEFINE(operation, ...)                                                                 \
    template <typename T>                                                                          \
    GPU_INLINE auto define(Named<operation>, [[maybe_unused]] T a, [[maybe_unused]] T b)           \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }

// clang-format off
GPU_DEFINE(GPU_ADD, wrapping(a) + wrapping(b))
GPU_DEFINE(GPU_SUBTRACT, wrapping(a) - wrapping(b))
GPU_DEFINE(GPU_MULTIPLY, wrapping(a) * wrapping(b))
GPU_DEFINE(GPU_DIVIDE, a / b)
GPU_DEFINE(GPU_FLOOR_DIVIDE, divide_down(a, b).quotient)
GPU_DEFINE(GPU_REMAINDER, divide_down(a, b).remainder)
GPU_DEFINE(GPU_POWER, power(a, b))
GPU_DEFINE(GPU_NEGATE, -wrapping(a))
GPU_DEFINE(GPU_LESS, a < b)
GPU_DEFINE(GPU_LESS_EQUAL, a <= b)
GPU_DEFINE(GPU_GREATER, a > b)
GPU_DEFINE(GPU_GREATER_EQUAL, a >= b)
GPU_DEFINE(GPU_EQUAL, a == b)
GPU_DEFINE(GPU_NOT_EQUAL, a != b)
GPU_DEFINE(GPU_AND, a & b)
GPU_DEFINE(GPU_OR, a | b)
GPU_DEFINE(GPU_XOR, a ^ b)
GPU_DEFINE(GPU_INVERT, ~a)
GPU_DEFINE(GPU_MINIMUM, a < b || is_nan(a) ? a : b)
GPU_DEFINE(GPU_MAXIMUM, a > b || is_nan(a) ? a : b)
GPU_DEFINE(GPU_ABS, magnitude(a))
GPU_DEFINE(GPU_SIGN, is_nan(a) ? a : T((a > 0) - is_negative(a)))
GPU_DEFINE(GPU_SQRT, std::sqrt(a))
GPU_DEFINE(GPU_HYPOT, std::hypot(a, b))
GPU_DEFINE(GPU_EXP, std::exp(a))
GPU_DEFINE(GPU_EXPM1, std::expm1(a))
GPU_DEFINE(GPU_LOG, std::log(a))
GPU_DEFINE(GPU_LOG2, std::log2(a))
GPU_DEFINE(GPU_LOG10, std::log10(a))
GPU_DEFINE(GPU_LOG1P, std::log1p(a))
GPU_DEFINE(GPU_SIN, std::sin(a))
GPU_DEFINE(GPU_COS, std::cos(a))
GPU_DEFINE(GPU_TAN, std::tan(a))
GPU_DEFINE(GPU_ARCSIN, std::asin(a))
GPU_DEFINE(GPU_ARCCOS, std::acos(a))
GPU_DEFINE(GPU_ARCTAN, std::atan(a))
GPU_DEFINE(GPU_ARCTAN2, std::atan2(a, b))
GPU_DEFINE(GPU_SINH, std::sinh(a))
GPU_DEFINE(GPU_COSH, std::cosh(a))
GPU_DEFINE(GPU_TANH, std::tanh(a))
GPU_DEFINE(GPU_ERF, std::erf(a))
GPU_DEFINE(GPU_FLOOR, std::floor(a))
GPU_DEFINE(GPU_CEIL, std::ceil(a))
GPU_DEFINE(GPU_TRUNC, std::trunc(a))
GPU_DEFINE(GPU_ROUND, std::rint(a))
GPU_DEFINE(GPU_ISNAN, std::isnan(a))
GPU_DEFINE(GPU_ISINF, std::isinf(a))
GPU_DEFINE(GPU_ISFINITE, std::isfinite(a))
GPU_DEFINE(GPU_SQUARE, wrapping(a) * wrapping(a))
GPU_DEFINE(GPU_SAME, a)
// clang-format on

// "a + b" and "hypot(a, b)" have one, but not "round(a, decimals=0)".
constexpr bool names_second_operand(std::string_view signature)
{
    const auto has = [=](char character) { return signature.find(character) != signature.npos; };
    return has(' ') && !(has('(') && has('='));
}

template <gpu_operation Operation> struct Facts;
#define GPU_FACTS_ROW(constant, signature, rule, cost, summary)                                    \
    template <> struct Facts<constant> {                                                           \
        static constexpr gpu_rule RULE = rule;                                                     \
        static constexpr bool NAMES_SECOND_OPERAND = names_second_operand(signature);              \
        static constexpr unsigned COST = cost;                                                     \
    };
GPU_OPERATIONS(GPU_FACTS_ROW)

template <gpu_operation Operation>
constexpr bool HAS_SECOND_OPERAND = Operation == GPU_WITHIN || Operation == GPU_DOT ||
                                    (Facts<Operation>::NAMES_SECOND_OPERAND &&
                                     Facts<Operation>::RULE != GPU_GENERATING);

template <gpu_operation Operation, typename T, gpu_rule Rule = Facts<Operation>::RULE>
constexpr bool TAKES = Rule == GPU_BITWISE ? !IS_REAL<T>
                                           : IS_REAL<T> || Rule == GPU_ARITHMETIC ||
                                                 Rule == GPU_PICKING || Rule == GPU_COMPARING;

template <gpu_operation Operation, typename T, gpu_rule Rule = Facts<Operation>::RULE>
using Result = std::conditional_t<Rule == GPU_COMPARING || Rule == GPU_TESTING, int32_t, T>;

template <gpu_operation Operation, typename T> GPU_INLINE Result<Operation, T> apply(T a, T b)
{
    return Result<Operation, T>(define(Named<Operation>{}, a, b));
}

} // namespace gpu
