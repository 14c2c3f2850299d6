/* Everything that an expression can do. arithmetic.hpp and reduction.hpp say how. */
#pragma once

/* What an operation does with whole numbers. */
enum gpu_closure {
    GPU_KEEPS_WHOLE,
    GPU_MAKES_FRACTIONS,
    GPU_MAKES_WHOLE, /* of fractions too */
    GPU_COMPARES,    /* and gives 0 or 1 */
};

/* X(constant, spelling, arguments, closure). One with no spelling is the planner's own. */
#define GPU_ELEMENTWISE(X)                                                                         \
    X(GPU_ADD, "+", 2, GPU_KEEPS_WHOLE)                                                            \
    X(GPU_SUBTRACT, "-", 2, GPU_KEEPS_WHOLE)                                                       \
    X(GPU_MULTIPLY, "*", 2, GPU_KEEPS_WHOLE)                                                       \
    X(GPU_DIVIDE, "/", 2, GPU_MAKES_FRACTIONS)                                                     \
    X(GPU_FLOOR_DIVIDE, "//", 2, GPU_MAKES_WHOLE)                                                  \
    X(GPU_REMAINDER, "%", 2, GPU_KEEPS_WHOLE)                                                      \
    X(GPU_POWER, "**", 2, GPU_KEEPS_WHOLE)                                                         \
    X(GPU_LESS, "<", 2, GPU_COMPARES)                                                              \
    X(GPU_LESS_EQUAL, "<=", 2, GPU_COMPARES)                                                       \
    X(GPU_GREATER, ">", 2, GPU_COMPARES)                                                           \
    X(GPU_GREATER_EQUAL, ">=", 2, GPU_COMPARES)                                                    \
    X(GPU_EQUAL, "==", 2, GPU_COMPARES)                                                            \
    X(GPU_NOT_EQUAL, "!=", 2, GPU_COMPARES)                                                        \
    X(GPU_NEGATE, "-", 1, GPU_KEEPS_WHOLE)                                                         \
    X(GPU_WHERE, "where", 3, GPU_KEEPS_WHOLE)                                                      \
    X(GPU_MINIMUM, "minimum", 2, GPU_KEEPS_WHOLE)                                                  \
    X(GPU_MAXIMUM, "maximum", 2, GPU_KEEPS_WHOLE)                                                  \
    X(GPU_ABS, "abs", 1, GPU_KEEPS_WHOLE)                                                          \
    X(GPU_SQRT, "sqrt", 1, GPU_MAKES_FRACTIONS)                                                    \
    X(GPU_EXP, "exp", 1, GPU_MAKES_FRACTIONS)                                                      \
    X(GPU_LOG, "log", 1, GPU_MAKES_FRACTIONS)                                                      \
    X(GPU_SIN, "sin", 1, GPU_MAKES_FRACTIONS)                                                      \
    X(GPU_COS, "cos", 1, GPU_MAKES_FRACTIONS)                                                      \
    X(GPU_TANH, "tanh", 1, GPU_MAKES_FRACTIONS)                                                    \
    X(GPU_FLOOR, "floor", 1, GPU_MAKES_WHOLE)                                                      \
    X(GPU_CEIL, "ceil", 1, GPU_MAKES_WHOLE)                                                        \
    X(GPU_ROUND, "round", 1, GPU_MAKES_WHOLE)                                                      \
    X(GPU_ISNAN, "isnan", 1, GPU_COMPARES)                                                         \
    X(GPU_SQUARE, "", 1, GPU_KEEPS_WHOLE)                                                          \
    X(GPU_SAME, "", 1, GPU_KEEPS_WHOLE)

#define GPU_REDUCTIONS(X)                                                                          \
    X(GPU_SUM, "sum", 1, GPU_KEEPS_WHOLE)                                                          \
    X(GPU_MEAN, "mean", 1, GPU_MAKES_FRACTIONS)                                                    \
    X(GPU_STD, "std", 1, GPU_MAKES_FRACTIONS)                                                      \
    X(GPU_MIN, "min", 1, GPU_KEEPS_WHOLE)                                                          \
    X(GPU_MAX, "max", 1, GPU_KEEPS_WHOLE)                                                          \
    X(GPU_DOT, "dot", 2, GPU_KEEPS_WHOLE)                                                          \
    X(GPU_NORM, "norm", 1, GPU_MAKES_FRACTIONS)

/* Each makes an element from its index. */
#define GPU_SOURCES(X)                                                                             \
    X(GPU_ARANGE, "arange", 1, GPU_KEEPS_WHOLE)                                                    \
    X(GPU_LINSPACE, "linspace", 3, GPU_MAKES_FRACTIONS)                                            \
    X(GPU_RANDOM, "random", 2, GPU_MAKES_FRACTIONS)

#define GPU_OPERATION_CONSTANT(constant, spelling, arguments, closure) constant,
// clang-format off
enum gpu_operation {
    GPU_ELEMENTWISE(GPU_OPERATION_CONSTANT)
    GPU_REDUCTIONS(GPU_OPERATION_CONSTANT)
    GPU_SOURCES(GPU_OPERATION_CONSTANT)
    GPU_CLIP,   /* only in text: it becomes a maximum and a minimum */
    GPU_NUMBER, /* only in expressions, as is the next */
    GPU_NAME,
    GPU_SLICE,  /* only in passes, as is the next */
    GPU_STORE,
};
// clang-format on

struct gpu_operation_facts {
    const char *spelling;
    unsigned argument_count;
    enum gpu_closure closure;
};

extern const struct gpu_operation_facts GPU_OPERATION_FACTS[GPU_CLIP + 1];

#define GPU_IS_REDUCTION(operation) ((operation) >= GPU_SUM && (operation) < GPU_ARANGE)
#define GPU_IS_SOURCE(operation) ((operation) >= GPU_ARANGE && (operation) < GPU_CLIP)
