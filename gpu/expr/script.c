#include "gpu/expr/script.h"

#include <string.h>

#include "gpu/expr/parse.h"

static enum gpu_status add_part(struct gpu_script *script, const char *key, const char *name,
                                const char *text, struct gpu_error *error)
{
    struct gpu_part *parts =
        base_arena_grow(script->arena, script->parts, script->part_count, sizeof *parts);
    if (!parts)
        return gpu_fail_allocation(error);
    script->parts = parts;
    struct gpu_part *part = &parts[script->part_count++];
    *part = (struct gpu_part){.is_result = key[0] == 'e'};
    char *end = stpcpy(part->field, key);
    if (name[0])
        memcpy(stpcpy(end, "."), name, strnlen(name, GPU_MAX_NAME_BYTES));
    return gpu_parse_last_part(script, text, error);
}

enum gpu_status gpu_script_add_let(struct gpu_script *script, const char *name, const char *text,
                                   struct gpu_error *error)
{
    return add_part(script, "let", name, text, error);
}

enum gpu_status gpu_script_add_result(struct gpu_script *script, const char *name, const char *text,
                                      struct gpu_error *error)
{
    script->result_count++;
    return add_part(script, "expr", name, text, error);
}

const char *gpu_part_name(const struct gpu_part *part)
{
    const char *dot = strchr(part->field, '.');
    return dot ? dot + 1 : "";
}

bool gpu_term_passes_index(const struct gpu_term *term, size_t position, bool is_in_index)
{
    enum gpu_rule rule = gpu_operation_rule(term->operation);
    switch (term->operation) {
    case GPU_INDEX:
        return is_in_index || position == 1;
    case GPU_SLICE:
        return is_in_index && position == 0;
    case GPU_WHERE:
        return is_in_index && position > 0;
    case GPU_CLIP:
    case GPU_DIFF:
        return is_in_index;
    default:
        return is_in_index && (rule == GPU_ARITHMETIC || rule == GPU_PICKING);
    }
}

bool gpu_term_is_analytic(const struct gpu_term *term)
{
    enum gpu_operation operation = term->operation;
    if (gpu_operation_is_analytic(operation) && operation != GPU_MEAN && operation != GPU_NORM)
        return true;
    if (gpu_operation_rule(operation) != GPU_REDUCING)
        return false;
    size_t position = operation == GPU_DOT ? 2 : 1;
    while (position < GPU_MAX_ARGUMENTS && term->arguments[position] == GPU_ABSENT)
        position++;
    return position < GPU_MAX_ARGUMENTS;
}

enum use { AS_OPERAND = 1, IN_INDEX = 2 };

static void pass_use(struct gpu_script *script, const struct gpu_term *term, uint8_t *uses,
                     enum use use)
{
    if (term->operation == GPU_NAME)
        script->names[term->detail].is_index |= use == IN_INDEX;
    for (size_t position = 0; position < GPU_MAX_ARGUMENTS; position++) {
        uint16_t argument = term->arguments[position];
        if (argument == GPU_ABSENT)
            continue;
        bool is_cast = term->operation == GPU_CAST;
        if ((is_cast || gpu_term_reads_as_float64(term, position)) &&
            script->terms[argument].operation == GPU_NAME)
            script->names[script->terms[argument].detail].cast_dtypes |=
                1U << (is_cast ? term->detail : GPU_FLOAT64);
        else
            uses[argument] |=
                gpu_term_passes_index(term, position, use == IN_INDEX) ? IN_INDEX : AS_OPERAND;
    }
}

unsigned gpu_script_find_uses(struct gpu_script *script)
{
    /* A list has a further term for each item. */
    uint8_t uses[2 * GPU_MAX_TERMS];
    memset(uses, 0, script->term_count);
    for (size_t index = 0; index < script->result_count; index++)
        uses[gpu_script_result(script, index)->root] = AS_OPERAND;
    unsigned cast_dtypes = 0;
    for (size_t number = script->term_count; number-- > 0;) {
        const struct gpu_term *term = &script->terms[number];
        for (enum use use = AS_OPERAND; use <= IN_INDEX; use++) {
            if (uses[number] & use)
                pass_use(script, term, uses, use);
        }
        if (uses[number] && term->operation == GPU_CAST)
            cast_dtypes |= 1U << term->detail;
    }
    return cast_dtypes;
}
