#include "gpu/expr/signature.h"

#include <string.h>

static bool starts_with(const char *text, const struct gpu_token *token,
                        const char *next_characters)
{
    return text[0] == token->text[0] && strncmp(text, token->text, (size_t)token->length) == 0 &&
           text[token->length] && strchr(next_characters, text[token->length]);
}

static void read_parameters(struct gpu_signature *signature)
{
    bool has_defaults = false;
    bool is_by_keyword = false;
    for (const char *next = strchr(signature->text, '('); next; next = strchr(next, ',')) {
        next += strspn(next, "(, ");
        if (*next == '*') {
            is_by_keyword = true;
            continue;
        }
        has_defaults |= next[strcspn(next, "=,)")] == '=';
        signature->parameters[signature->parameter_count++] = next;
        signature->required_count += !has_defaults;
        signature->positional_count += !is_by_keyword;
    }
}

bool gpu_signature_find(const struct gpu_token *name, struct gpu_signature *signature)
{
    *signature = (struct gpu_signature){0};
    for (enum gpu_operation each = 0; each < GPU_OPERATION_COUNT && !signature->text; each++) {
        if (starts_with(GPU_OPERATION_FACTS[each].signature, name, "("))
            *signature = (struct gpu_signature){each, .text = GPU_OPERATION_FACTS[each].signature};
    }
    for (enum gpu_dtype each = 0; each < GPU_DTYPE_COUNT && !signature->text; each++) {
        if (gpu_token_is(name, gpu_dtype_name(each)))
            *signature = (struct gpu_signature){GPU_CAST, each, .text = "dtype(a)"};
    }
    if (signature->text)
        read_parameters(signature);
    return signature->text != NULL;
}

size_t gpu_signature_find_keyword(const struct gpu_signature *signature,
                                  const struct gpu_token *keyword)
{
    size_t position = 0;
    while (position < signature->parameter_count &&
           !starts_with(signature->parameters[position], keyword, "=,)"))
        position++;
    return position;
}

size_t gpu_parameter_position(enum gpu_operation operation, const char *name)
{
    struct gpu_signature signature = {operation, .text = GPU_OPERATION_FACTS[operation].signature};
    read_parameters(&signature);
    size_t position = gpu_signature_find_keyword(
        &signature, &(struct gpu_token){.text = name, .length = (int)strlen(name)});
    return position < signature.parameter_count ? position : GPU_MAX_ARGUMENTS;
}
