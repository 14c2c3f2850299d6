#include "gpu/graph/original.h"

/* This list never grows. */
static const bool IS_ORIGINAL[GPU_OPERATION_COUNT] = {
    [GPU_ADD] = 1,          [GPU_SUBTRACT] = 1,   [GPU_MULTIPLY] = 1, [GPU_DIVIDE] = 1,
    [GPU_FLOOR_DIVIDE] = 1, [GPU_REMAINDER] = 1,  [GPU_POWER] = 1,    [GPU_NEGATE] = 1,
    [GPU_LESS] = 1,         [GPU_LESS_EQUAL] = 1, [GPU_GREATER] = 1,  [GPU_GREATER_EQUAL] = 1,
    [GPU_EQUAL] = 1,        [GPU_NOT_EQUAL] = 1,  [GPU_WHERE] = 1,    [GPU_MINIMUM] = 1,
    [GPU_MAXIMUM] = 1,      [GPU_CLIP] = 1,       [GPU_ABS] = 1,      [GPU_SQRT] = 1,
    [GPU_EXP] = 1,          [GPU_LOG] = 1,        [GPU_SIN] = 1,      [GPU_COS] = 1,
    [GPU_TANH] = 1,         [GPU_FLOOR] = 1,      [GPU_CEIL] = 1,     [GPU_ROUND] = 1,
    [GPU_ISNAN] = 1,        [GPU_SUM] = 1,        [GPU_MEAN] = 1,     [GPU_STD] = 1,
    [GPU_MIN] = 1,          [GPU_MAX] = 1,        [GPU_DOT] = 1,      [GPU_NORM] = 1,
    [GPU_ARANGE] = 1,       [GPU_LINSPACE] = 1,   [GPU_RANDOM] = 1,   [GPU_NUMBER] = 1,
    [GPU_NAME] = 1,
};

static unsigned find_own_dtypes(const struct gpu_term *term,
                                const struct gpu_build_options *options)
{
    bool had_one_argument = term->operation == GPU_ROUND || term->operation == GPU_ARANGE;
    if (!IS_ORIGINAL[term->operation] || gpu_term_is_analytic(term) ||
        (had_one_argument &&
         (term->arguments[1] != GPU_ABSENT || term->arguments[2] != GPU_ABSENT)))
        return GPU_NOT_ORIGINAL;
    if (gpu_operation_rule(term->operation) == GPU_GENERATING)
        return options->defaults.follows_numpy ? GPU_NOT_ORIGINAL : 1U << options->defaults.dtype;
    if (term->operation != GPU_NAME)
        return 0;
    const struct gpu_meaning *meaning = &options->meanings[term->detail];
    if (meaning->is_column || meaning->kind != GPU_KIND_NUMBER ||
        (meaning->texts && !meaning->texts->are_numbers))
        return GPU_NOT_ORIGINAL;
    if (meaning->is_vector)
        return 1U << (meaning->is_untyped ? meaning->operand_dtype : meaning->dtype);
    return meaning->literal.kind == GPU_LOGICAL ? GPU_NOT_ORIGINAL : 0;
}

void gpu_find_original_dtypes(const struct gpu_script *script,
                              const struct gpu_build_options *options, unsigned *dtypes)
{
    for (size_t number = 0; number < script->term_count; number++) {
        const struct gpu_term *term = &script->terms[number];
        dtypes[number] = find_own_dtypes(term, options);
        for (size_t position = 0; position < GPU_MAX_ARGUMENTS; position++) {
            if (term->arguments[position] != GPU_ABSENT)
                dtypes[number] |= dtypes[term->arguments[position]];
        }
    }
}

bool gpu_choose_original_dtype(unsigned dtypes, struct gpu_default_dtype defaults,
                               enum gpu_dtype *dtype)
{
    if (dtypes == 0 && !defaults.follows_numpy)
        dtypes = 1U << defaults.dtype;
    if (__builtin_popcount(dtypes) != 1 || dtypes == GPU_NOT_ORIGINAL)
        return false;
    *dtype = (enum gpu_dtype)__builtin_ctz(dtypes);
    return gpu_dtype_is_original(*dtype);
}

struct gpu_default_dtype gpu_default_dtype_infer(unsigned resident_dtypes, unsigned cast_dtypes)
{
    unsigned dtypes = resident_dtypes | cast_dtypes;
    return (struct gpu_default_dtype){
        resident_dtypes ? (enum gpu_dtype)__builtin_ctz(resident_dtypes) : GPU_FLOAT64,
        .follows_numpy = __builtin_popcount(dtypes) > 1 ||
                         (dtypes && !gpu_dtype_is_original((enum gpu_dtype)__builtin_ctz(dtypes)))};
}
