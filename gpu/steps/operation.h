/* Everything that an expression or a step can do. The parser, the back ends and GET /functions all
 * follow this table. */
#pragma once

#include <stdbool.h>

/* How an operation's dtype follows from those of its arguments. */
enum gpu_rule {
    GPU_ARITHMETIC, /* their common dtype, which the result may overflow */
    GPU_PICKING,    /* their common dtype, which it cannot */
    GPU_ROUNDING,   /* the same, and an integer stays as it is */
    GPU_BITWISE,    /* the same, for integers and conditions alone */
    GPU_DIVIDING,   /* their common dtype, or float64 if that is no float */
    GPU_FRACTIONAL, /* the narrowest float that holds each */
    GPU_COMPARING,  /* a condition, from exact values */
    GPU_TESTING,    /* a condition, from one float */
    GPU_REDUCING,
    GPU_GENERATING,
    GPU_OWN_RULE,
};

/* The rows are X(constant, signature, rule, cost, summary).
 *
 * A function's name and keywords are read from its signature, and a row with none is not part of
 * the language. The cost is that of one element, in additions. */

/* arithmetic.hpp defines each. */
#define GPU_ELEMENTWISE(X)                                                                         \
    X(GPU_ADD, "a + b", GPU_ARITHMETIC, 1, "Addition")                                             \
    X(GPU_SUBTRACT, "a - b", GPU_ARITHMETIC, 1, "Subtraction")                                     \
    X(GPU_MULTIPLY, "a * b", GPU_ARITHMETIC, 1, "Multiplication")                                  \
    X(GPU_DIVIDE, "a / b", GPU_DIVIDING, 4, "Division")                                            \
    X(GPU_FLOOR_DIVIDE, "a // b", GPU_ARITHMETIC, 16, "Division, rounded down")                    \
    X(GPU_REMAINDER, "a % b", GPU_ARITHMETIC, 16, "The remainder, which has the sign of b")        \
    X(GPU_POWER, "a ** b", GPU_ARITHMETIC, 32, "a to the power b")                                 \
    X(GPU_NEGATE, "-a", GPU_ARITHMETIC, 1, "Negation")                                             \
    X(GPU_LESS, "a < b", GPU_COMPARING, 1, "Whether a is less than b")                             \
    X(GPU_LESS_EQUAL, "a <= b", GPU_COMPARING, 1, "Whether a is at most b")                        \
    X(GPU_GREATER, "a > b", GPU_COMPARING, 1, "Whether a is greater than b")                       \
    X(GPU_GREATER_EQUAL, "a >= b", GPU_COMPARING, 1, "Whether a is at least b")                    \
    X(GPU_EQUAL, "a == b", GPU_COMPARING, 1, "Whether a equals b")                                 \
    X(GPU_NOT_EQUAL, "a != b", GPU_COMPARING, 1, "Whether a differs from b")                       \
    X(GPU_AND, "a & b", GPU_BITWISE, 1, "Both conditions, or the bits that both integers have")    \
    X(GPU_OR, "a | b", GPU_BITWISE, 1, "Either condition, or the bits that either integer has")    \
    X(GPU_XOR, "a ^ b", GPU_BITWISE, 1, "Just one condition, or the bits that just one has")       \
    X(GPU_INVERT, "~a", GPU_BITWISE, 1, "The opposite condition, or the opposite bits")            \
    X(GPU_WHERE, "where(condition, a, b)", GPU_PICKING, 1,                                         \
      "a where the condition is not zero, and b elsewhere")                                        \
    X(GPU_MINIMUM, "minimum(a, b)", GPU_PICKING, 1, "The smaller of each pair")                    \
    X(GPU_MAXIMUM, "maximum(a, b)", GPU_PICKING, 1, "The larger of each pair")                     \
    X(GPU_ABS, "abs(a)", GPU_ARITHMETIC, 1, "The absolute value")                                  \
    X(GPU_SIGN, "sign(a)", GPU_PICKING, 1, "-1, 0 or 1, as a is negative, zero or positive")       \
    X(GPU_SQRT, "sqrt(a)", GPU_FRACTIONAL, 4, "The square root")                                   \
    X(GPU_HYPOT, "hypot(a, b)", GPU_FRACTIONAL, 16, "sqrt(a**2 + b**2), without overflow")         \
    X(GPU_EXP, "exp(a)", GPU_FRACTIONAL, 12, "e to the power a")                                   \
    X(GPU_EXPM1, "expm1(a)", GPU_FRACTIONAL, 16, "exp(a) - 1, accurate near zero")                 \
    X(GPU_LOG, "log(a)", GPU_FRACTIONAL, 12, "The natural logarithm")                              \
    X(GPU_LOG2, "log2(a)", GPU_FRACTIONAL, 16, "The logarithm to base 2")                          \
    X(GPU_LOG10, "log10(a)", GPU_FRACTIONAL, 16, "The logarithm to base 10")                       \
    X(GPU_LOG1P, "log1p(a)", GPU_FRACTIONAL, 16, "log(1 + a), accurate near zero")                 \
    X(GPU_SIN, "sin(a)", GPU_FRACTIONAL, 14, "The sine of an angle in radians")                    \
    X(GPU_COS, "cos(a)", GPU_FRACTIONAL, 14, "The cosine of an angle in radians")                  \
    X(GPU_TAN, "tan(a)", GPU_FRACTIONAL, 16, "The tangent of an angle in radians")                 \
    X(GPU_ARCSIN, "arcsin(a)", GPU_FRACTIONAL, 16, "The angle whose sine is a")                    \
    X(GPU_ARCCOS, "arccos(a)", GPU_FRACTIONAL, 16, "The angle whose cosine is a")                  \
    X(GPU_ARCTAN, "arctan(a)", GPU_FRACTIONAL, 16, "The angle whose tangent is a")                 \
    X(GPU_ARCTAN2, "arctan2(y, x)", GPU_FRACTIONAL, 16, "The angle of the point (x, y)")           \
    X(GPU_SINH, "sinh(a)", GPU_FRACTIONAL, 16, "The hyperbolic sine")                              \
    X(GPU_COSH, "cosh(a)", GPU_FRACTIONAL, 16, "The hyperbolic cosine")                            \
    X(GPU_TANH, "tanh(a)", GPU_FRACTIONAL, 12, "The hyperbolic tangent")                           \
    X(GPU_ERF, "erf(a)", GPU_FRACTIONAL, 16, "The error function")                                 \
    X(GPU_FLOOR, "floor(a)", GPU_ROUNDING, 1, "a rounded down")                                    \
    X(GPU_CEIL, "ceil(a)", GPU_ROUNDING, 1, "a rounded up")                                        \
    X(GPU_TRUNC, "trunc(a)", GPU_ROUNDING, 1, "a rounded towards zero")                            \
    X(GPU_ROUND, "round(a, decimals=0)", GPU_ROUNDING, 1,                                          \
      "a rounded to so many decimals, with halves going to the even one")                          \
    X(GPU_ISNAN, "isnan(a)", GPU_TESTING, 1, "Whether a is NaN")                                   \
    X(GPU_ISINF, "isinf(a)", GPU_TESTING, 1, "Whether a is infinite")                              \
    X(GPU_ISFINITE, "isfinite(a)", GPU_TESTING, 1, "Whether a is neither NaN nor infinite")        \
    X(GPU_SQUARE, "", GPU_ARITHMETIC, 1, "a * a")                                                  \
    X(GPU_SAME, "", GPU_PICKING, 1, "a")

/* Keywords that reductions share. */
#define GPU_ROWS "where=True, by=none, groups=none, every=none"
#define GPU_ROWS_OR_WINDOW GPU_ROWS ", window=none"

/* reduction.hpp defines each. */
#define GPU_REDUCTIONS(X)                                                                          \
    X(GPU_SUM, "sum(v, *, " GPU_ROWS_OR_WINDOW ")", GPU_REDUCING, 1, "The sum of the elements")    \
    X(GPU_STD, "std(v, *, " GPU_ROWS_OR_WINDOW ", ddof=0)", GPU_REDUCING, 4,                       \
      "The standard deviation, which divides by the length less ddof")                             \
    X(GPU_MIN, "min(v, *, " GPU_ROWS_OR_WINDOW ", initial=none)", GPU_REDUCING, 1,                 \
      "The smallest element")                                                                      \
    X(GPU_MAX, "max(v, *, " GPU_ROWS_OR_WINDOW ", initial=none)", GPU_REDUCING, 1,                 \
      "The largest element")                                                                       \
    X(GPU_SQUARES, "", GPU_REDUCING, 1, "The sum of the squares, in float64")                      \
    X(GPU_MAGNITUDES, "", GPU_REDUCING, 1, "The sum of the absolute values of floats")             \
    X(GPU_DOT, "dot(v, w, *, " GPU_ROWS ")", GPU_REDUCING, 1,                                      \
      "The sum of the products of the elements")                                                   \
    X(GPU_SHORT_SUM, "", GPU_REDUCING, 1, "The sum of integers of up to 16 bits")                  \
    X(GPU_REAL_SUM, "", GPU_REDUCING, 1, "The sum of integers, in float64")

/* gpu/graph/analytics builds these from the others. */
#define GPU_ANALYTICS(X)                                                                           \
    X(GPU_MEAN, "mean(v, *, " GPU_ROWS_OR_WINDOW ")", GPU_REDUCING, 0, "The arithmetic mean")      \
    X(GPU_VAR, "var(v, *, " GPU_ROWS_OR_WINDOW ", ddof=0)", GPU_REDUCING, 0,                       \
      "The variance, which divides by the length less ddof")                                       \
    X(GPU_NORM, "norm(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "The Euclidean length")               \
    X(GPU_COUNT, "count(v=none, *, " GPU_ROWS ")", GPU_REDUCING, 0,                                \
      "The number of elements that are not NaN, or of rows")                                       \
    X(GPU_ANY, "any(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "Whether any element is not zero")      \
    X(GPU_ALL, "all(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "Whether no element is zero")           \
    X(GPU_ARGMIN, "argmin(v, *, " GPU_ROWS ")", GPU_REDUCING, 0,                                   \
      "The index of the first smallest element")                                                   \
    X(GPU_ARGMAX, "argmax(v, *, " GPU_ROWS ")", GPU_REDUCING, 0,                                   \
      "The index of the first largest element")                                                    \
    X(GPU_MEDIAN, "median(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "The exact median")               \
    X(GPU_QUANTILE, "quantile(v, q, *, " GPU_ROWS ")", GPU_REDUCING, 0,                            \
      "The exact quantile q, or one for each q of a list")                                         \
    X(GPU_NANSUM, "nansum(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "sum, without NaN")               \
    X(GPU_NANMEAN, "nanmean(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "mean, without NaN")            \
    X(GPU_NANSTD, "nanstd(v, *, " GPU_ROWS ", ddof=0)", GPU_REDUCING, 0, "std, without NaN")       \
    X(GPU_NANVAR, "nanvar(v, *, " GPU_ROWS ", ddof=0)", GPU_REDUCING, 0, "var, without NaN")       \
    X(GPU_NANMIN, "nanmin(v, *, " GPU_ROWS ", initial=none)", GPU_REDUCING, 0, "min, without NaN") \
    X(GPU_NANMAX, "nanmax(v, *, " GPU_ROWS ", initial=none)", GPU_REDUCING, 0, "max, without NaN") \
    X(GPU_NANARGMIN, "nanargmin(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "argmin, without NaN")      \
    X(GPU_NANARGMAX, "nanargmax(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "argmax, without NaN")      \
    X(GPU_NANMEDIAN, "nanmedian(v, *, " GPU_ROWS ")", GPU_REDUCING, 0, "median, without NaN")      \
    X(GPU_NANQUANTILE, "nanquantile(v, q, *, " GPU_ROWS ")", GPU_REDUCING, 0,                      \
      "quantile, without NaN")                                                                     \
    X(GPU_HISTOGRAM, "histogram(v, n, lo=smallest, hi=largest, *, where=True, weights=1)",         \
      GPU_REDUCING, 0, "The number of elements in each of n bins, or the sum of their weights")    \
    X(GPU_BINS, "bin(v, n, lo=smallest, hi=largest)", GPU_OWN_RULE, 0,                             \
      "For by=: n equal bins from lo to hi")                                                       \
    X(GPU_UNIQUE, "unique(v)", GPU_OWN_RULE, 0, "The distinct values, ascending")                  \
    X(GPU_TOPK, "topk(v, k, *, where=True, smallest=False)", GPU_OWN_RULE, 0,                      \
      "The k largest elements, largest first")                                                     \
    X(GPU_ARGTOPK, "argtopk(v, k, *, where=True, smallest=False)", GPU_OWN_RULE, 0,                \
      "The indexes of the k largest elements")                                                     \
    X(GPU_NANCUMSUM, "nancumsum(v)", GPU_OWN_RULE, 0, "cumsum, with 0 for NaN")

/* routine.h says what each does. */
#define GPU_ROUTINES(X)                                                                            \
    X(GPU_SORT, "sort(v, *, descending=False)", GPU_OWN_RULE, 64,                                  \
      "The elements in order, with NaN last")                                                      \
    X(GPU_ARGSORT, "argsort(v, *, descending=False)", GPU_OWN_RULE, 128,                           \
      "The indexes that put the elements in order")                                                \
    X(GPU_CUMSUM, "cumsum(v)", GPU_OWN_RULE, 6, "The sum of the elements up to each")              \
    X(GPU_MATVEC, "matvec(A, v)", GPU_OWN_RULE, 2, "The dot product of v with each row of A")      \
    X(GPU_WINDOW, "", GPU_OWN_RULE, 16, "A reduction of each element and those before it")         \
    X(GPU_OFFSETS, "", GPU_OWN_RULE, 1, "The sum of the counts before each")

/* Each makes an element from its index. source.hpp defines them. */
#define GPU_SOURCES(X)                                                                             \
    X(GPU_ARANGE, "arange(start=0, stop, step=1)", GPU_GENERATING, 1,                              \
      "The numbers from start up to stop, which is left out")                                      \
    X(GPU_LINSPACE, "linspace(first, last, n)", GPU_GENERATING, 1,                                 \
      "n evenly spaced values, including both ends")                                               \
    X(GPU_RANDOM, "random(n, seed)", GPU_GENERATING, 4, "n uniform values in [0, 1)")              \
    X(GPU_NORMAL, "normal(n, seed)", GPU_GENERATING, 32,                                           \
      "n values from the standard normal distribution")

/* gpu/graph builds these from the others. */
#define GPU_COMPOSITES(X)                                                                          \
    X(GPU_LEN, "len(v)", GPU_REDUCING, 0, "The number of elements")                                \
    X(GPU_CLIP, "clip(a, low, high)", GPU_OWN_RULE, 0, "a, limited to the range from low to high") \
    X(GPU_NAN_TO_NUM, "nan_to_num(a, *, nan=0, posinf=largest, neginf=-largest)", GPU_OWN_RULE, 0, \
      "a, with finite numbers in place of NaN and the infinities")                                 \
    X(GPU_ISIN, "isin(a, values)", GPU_OWN_RULE, 0, "Whether a equals any of the values")          \
    X(GPU_DIFF, "diff(v)", GPU_OWN_RULE, 0, "Each element less the one before it")                 \
    X(GPU_INDEX, "v[index]", GPU_OWN_RULE, 0,                                                      \
      "One element, those where a condition holds, or those at a vector of indexes")               \
    X(GPU_SLICE, "v[start:stop:step]", GPU_OWN_RULE, 0, "A slice, by Python's rules")

/* gpu/graph/kinds builds these from the others. */
#define GPU_KIND_FUNCTIONS(X)                                                                      \
    X(GPU_CATEGORY, "category(codes, labels)", GPU_OWN_RULE, 0,                                    \
      "The label that each code has in a list of strings")                                         \
    X(GPU_LABELS, "labels(c)", GPU_OWN_RULE, 0, "The labels of a category, in their order")        \
    X(GPU_TIME, "time(a)", GPU_OWN_RULE, 0, "The time of seconds since 1970, or of a string")      \
    X(GPU_YEAR, "year(t)", GPU_OWN_RULE, 0, "The year of a time, in UTC")                          \
    X(GPU_MONTH, "month(t)", GPU_OWN_RULE, 0, "The month, from 1 to 12")                           \
    X(GPU_DAY, "day(t)", GPU_OWN_RULE, 0, "The day of the month, from 1")                          \
    X(GPU_HOUR, "hour(t)", GPU_OWN_RULE, 0, "The hour, from 0 to 23")                              \
    X(GPU_MINUTE, "minute(t)", GPU_OWN_RULE, 0, "The minute, from 0 to 59")                        \
    X(GPU_WEEKDAY, "weekday(t)", GPU_OWN_RULE, 0, "The day of the week, with 0 for Monday")        \
    X(GPU_STRING, "", GPU_OWN_RULE, 0, "Text in quotes")

/* Steps that move, convert or check elements. pass.h says what each takes. */
#define GPU_PLUMBING(X)                                                                            \
    X(GPU_LOAD, "", GPU_OWN_RULE, 1, "Reads a place of any dtype and alignment")                   \
    X(GPU_GATHER, "", GPU_OWN_RULE, 4, "Reads a place at indexes")                                 \
    X(GPU_CONVERT, "", GPU_OWN_RULE, 1, "Changes the class")                                       \
    X(GPU_NARROW, "", GPU_OWN_RULE, 1, "Wraps or rounds to a dtype of the same class")             \
    X(GPU_WITHIN, "", GPU_OWN_RULE, 1, "Whether an integer lies between two constants")            \
    X(GPU_STORE, "", GPU_OWN_RULE, 1, "Writes a place")                                            \
    X(GPU_CHECK, "", GPU_OWN_RULE, 1, "Reports a condition that fails anywhere")                   \
    X(GPU_COUNT_RUNS, "", GPU_OWN_RULE, 1, "Counts where a condition holds in each run")           \
    X(GPU_COMPACT, "", GPU_OWN_RULE, 2, "Writes the elements where a condition holds")

/* Steps on the way to a cell, which is an int32 that says where in a table a row counts. cells.hpp
 * defines each. */
#define GPU_CELL_STEPS(X)                                                                          \
    X(GPU_BIN, "", GPU_OWN_RULE, 4, "The bin that a lies in")                                      \
    X(GPU_PAIR, "", GPU_OWN_RULE, 1, "The cell in row a and column b")                             \
    X(GPU_DIGIT, "", GPU_OWN_RULE, 1, "The cell b, with some bits of a as its lowest")             \
    X(GPU_ORDER, "", GPU_OWN_RULE, 1, "Bits that, read as unsigned, are in the order of a")        \
    X(GPU_UNORDER, "", GPU_OWN_RULE, 1, "The value that such bits stand for")

/* Steps that choose rows, and add them to tables. pass.h says what each takes. */
#define GPU_ROW_STEPS(X)                                                                           \
    X(GPU_FILTER, "", GPU_OWN_RULE, 1, "Leaves out the rows where a is out of a range")            \
    X(GPU_REFILTER, "", GPU_OWN_RULE, 1, "Goes back to some of the earlier filters")               \
    X(GPU_MASK, "", GPU_OWN_RULE, 1, "a, or a constant in the rows that are left out")             \
    X(GPU_RUN, "", GPU_OWN_RULE, 1, "The run of so many rows that each is in")                     \
    X(GPU_LOOKUP, "", GPU_OWN_RULE, 2, "The cell that a table has at cell a")                      \
    X(GPU_SEARCH, "", GPU_OWN_RULE, 32, "The last cell of an ascending table that is at most a")   \
    X(GPU_TALLY_COUNT, "", GPU_OWN_RULE, 4, "Counts each row in its cell")                         \
    X(GPU_TALLY_SUM, "", GPU_OWN_RULE, 4, "Adds b to the row's cell")                              \
    X(GPU_TALLY_MIN, "", GPU_OWN_RULE, 4, "Keeps the largest descending ORDER of b in each cell")  \
    X(GPU_TALLY_MAX, "", GPU_OWN_RULE, 4, "Keeps the largest ORDER of b in each cell")

/* Parts of an expression or a graph that are no step. */
#define GPU_OTHER_NODES(X)                                                                         \
    X(GPU_NUMBER, "", GPU_OWN_RULE, 0, "A constant")                                               \
    X(GPU_NAME, "", GPU_OWN_RULE, 0, "An input or a resident vector")                              \
    X(GPU_LIST, "", GPU_OWN_RULE, 0, "An item, and the list of those before it")                   \
    X(GPU_TUPLE, "", GPU_OWN_RULE, 0, "Two keys, or their numbers of groups")                      \
    X(GPU_CAST, "", GPU_OWN_RULE, 0, "A call of a dtype's name")                                   \
    X(GPU_VIEW, "", GPU_OWN_RULE, 0, "A stretch of a vector that is in memory")                    \
    X(GPU_BOUND, "", GPU_OWN_RULE, 0, "The first or last integer that passes a comparison")

#define GPU_OPERATIONS(X)                                                                          \
    GPU_ELEMENTWISE(X)                                                                             \
    GPU_REDUCTIONS(X)                                                                              \
    GPU_SOURCES(X)                                                                                 \
    GPU_PLUMBING(X)                                                                                \
    GPU_CELL_STEPS(X)                                                                              \
    GPU_ROW_STEPS(X)                                                                               \
    GPU_COMPOSITES(X) GPU_ANALYTICS(X) GPU_ROUTINES(X) GPU_KIND_FUNCTIONS(X) GPU_OTHER_NODES(X)

#define GPU_OPERATION_CONSTANT(constant, ...) constant,
enum gpu_operation { GPU_OPERATIONS(GPU_OPERATION_CONSTANT) };

#define GPU_OPERATION_ONE(...) +1
#define GPU_OPERATION_COUNT (0 GPU_OPERATIONS(GPU_OPERATION_ONE))

struct gpu_operation_facts {
    const char *signature;
    enum gpu_rule rule;
    unsigned cost;
    const char *summary;
};

extern const struct gpu_operation_facts GPU_OPERATION_FACTS[GPU_OPERATION_COUNT];

static inline enum gpu_rule gpu_operation_rule(enum gpu_operation operation)
{
    return GPU_OPERATION_FACTS[operation].rule;
}

static inline bool gpu_operation_is_tally(unsigned operation)
{
    return operation >= GPU_TALLY_COUNT && operation <= GPU_TALLY_MAX;
}

static inline bool gpu_operation_is_routine(unsigned operation)
{
    return operation >= GPU_SORT && operation <= GPU_OFFSETS;
}

static inline bool gpu_operation_is_analytic(unsigned operation)
{
    return operation >= GPU_MEAN && operation <= GPU_OFFSETS;
}

static inline bool gpu_operation_is_of_kinds(unsigned operation)
{
    return operation >= GPU_CATEGORY && operation <= GPU_STRING;
}

/* Where a function's name or an operator's symbol starts in its signature, and its length. */
const char *gpu_operation_name(enum gpu_operation operation, int *length);
