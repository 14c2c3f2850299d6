// What the steps on the way to a cell give, and how a tally's cells grow.
#pragma once

#include "gpu/steps/arithmetic.hpp"

namespace gpu
{

constexpr int32_t NO_CELL = -1;

template <typename T> using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

// For the rows of GPU_CELL_STEPS and GPU_ROW_STEPS.
template <gpu_operation Operation>
constexpr bool READS_B =
    Operation == GPU_DIGIT || Operation == GPU_PAIR || Operation == GPU_LOOKUP ||
    Operation == GPU_SEARCH || Operation == GPU_TALLY_SUM || Operation == GPU_TALLY_MIN ||
    Operation == GPU_TALLY_MAX;

template <gpu_operation Operation, typename T>
constexpr bool HAS_CLASS = Operation == GPU_DIGIT ? !IS_REAL<T> && !std::is_same_v<T, int64_t>
                           : Operation == GPU_PAIR || Operation == GPU_LOOKUP ||
                                   Operation == GPU_RUN || Operation == GPU_REFILTER
                               ? std::is_same_v<T, int32_t>
                               : true;

// Each is made once for a tile, from the step's constants and `extra`, and called for each row.
template <gpu_operation Operation, typename T> struct CellStep;

// Edges are those of numpy.linspace. Arithmetic finds the nearest one, and a comparison with that
// very edge decides the side.
template <typename T> struct CellStep<GPU_BIN, T> {
    double low, high, width, reciprocal;
    int32_t last;

    GPU_INLINE CellStep(const gpu_number *constants, unsigned extra)
        : low(constants[extra].real), high(constants[extra + 1].real),
          width(constants[extra + 2].real), reciprocal(constants[extra + 3].real),
          last(constants[extra + 4].short_integer)
    {
    }

    GPU_INLINE int32_t operator()(T a, int32_t) const
    {
        constexpr double ROUNDER = 0x1.8p52; // leaves a whole number in a sum's low bits
        const double value = double(a);
        const double rounded = (value - low) * reciprocal + ROUNDER;
        const double edge = (rounded - ROUNDER) * width + low;
        const auto bin = int32_t(uint32_t(reinterpret<uint64_t>(rounded)) - (value < edge));
        return ((value >= low) & (value <= high)) ? (bin < last ? bin : last) : NO_CELL;
    }
};

template <typename T> struct CellStep<GPU_PAIR, T> {
    uint32_t rows, columns;

    GPU_INLINE CellStep(const gpu_number *constants, unsigned extra)
        : rows(constants[extra].bits), columns(constants[extra + 1].bits)
    {
    }

    GPU_INLINE int32_t operator()(uint32_t row, uint32_t column) const
    {
        return ((row < rows) & (column < columns)) ? int32_t(row * columns + column) : NO_CELL;
    }
};

template <typename T> struct CellStep<GPU_DIGIT, T> {
    uint32_t shift, mask;

    GPU_INLINE CellStep(const gpu_number *constants, unsigned extra)
        : shift(constants[extra].bits), mask(constants[extra + 1].bits)
    {
    }

    GPU_INLINE int32_t operator()(Bits<T> a, int32_t first_cell) const
    {
        return int32_t(uint32_t(a >> shift) & mask) | first_cell;
    }
};

template <typename T> struct Ordering {
    static constexpr Bits<T> TOP = Bits<T>{1} << (8 * sizeof(T) - 1);
    Bits<T> flipped;

    GPU_INLINE Ordering(const gpu_number *, unsigned is_descending)
        : flipped((std::is_signed_v<T> ? TOP : 0) ^ (is_descending ? ~Bits<T>{0} : 0))
    {
    }

    // A negative float's bits grow as it falls.
    GPU_INLINE static Bits<T> mirror(Bits<T> bits)
    {
        return IS_REAL<T> && bits >= TOP ? bits ^ (TOP - 1) : bits;
    }
};

// NaN comes last in both directions. No float gives 0, which UNORDER therefore takes for NaN too.
template <typename T> struct CellStep<GPU_ORDER, T> : Ordering<T> {
    using Ordering<T>::Ordering;

    GPU_INLINE Bits<T> operator()(T a, int32_t) const
    {
        return is_nan(a) ? ~Bits<T>{0} : this->mirror(reinterpret<Bits<T>>(a)) ^ this->flipped;
    }
};

template <typename T> struct CellStep<GPU_UNORDER, T> : Ordering<T> {
    using Ordering<T>::Ordering;

    GPU_INLINE Bits<T> operator()(Bits<T> a, int32_t) const
    {
        return this->mirror(a ^ this->flipped);
    }
};

// The type of a step's operand a.
template <gpu_operation Operation, typename T>
using CellOperand = std::conditional_t<Operation == GPU_UNORDER, Bits<T>, T>;

template <typename T> GPU_CALLED int32_t search(const T *table, uint32_t length, T value)
{
    uint32_t first = 0;
    while (length > 0) {
        const uint32_t half = length / 2;
        const bool is_above = table[first + half] <= value;
        first += is_above ? half + 1 : 0;
        length = is_above ? length - half - 1 : half;
    }
    return int32_t(first) - 1;
}

enum class Growth { COUNT, WHOLE_SUM, REAL_SUM, MAXIMUM };

template <Growth Kind> struct Growing {
    static constexpr Growth KIND = Kind;
    using Cell = std::conditional_t<Kind == Growth::REAL_SUM, double, unsigned long long>;

    template <typename Value> GPU_INLINE static Value grow(Value cell, Value value)
    {
        return Kind == Growth::MAXIMUM ? (cell < value ? value : cell) : cell + value;
    }

    // `b` is of the step's class, or for an extreme its ORDER.
    template <typename T> GPU_INLINE static Cell widen(T b)
    {
        if constexpr (Kind == Growth::MAXIMUM)
            return reinterpret<Bits<T>>(b);
        else
            return Kind == Growth::COUNT ? 1 : Cell(b);
    }
};

// Calls `function` with the Growing of a tally's step.
template <typename Function>
GPU_INLINE void with_growth(unsigned operation, unsigned dtype, Function function)
{
    if (operation == GPU_TALLY_COUNT)
        function(Growing<Growth::COUNT>{});
    else if (operation != GPU_TALLY_SUM)
        function(Growing<Growth::MAXIMUM>{});
    else if (dtype == GPU_FLOAT32 || dtype == GPU_FLOAT64)
        function(Growing<Growth::REAL_SUM>{});
    else
        function(Growing<Growth::WHOLE_SUM>{});
}

} // namespace gpu
