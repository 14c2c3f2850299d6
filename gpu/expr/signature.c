#include "gpu/expr/signature.h"

#include <string.h>

static bool starts_with(const char *text, const struct gpu_token *token,
                        const char *next_characters)
{
    return text[0] == token->text[0] && strncmp(text, token->text, (size_t)token->length) == 0 &&
           text[token->length] && strchr(next_characters, text[token->length]);
}

/* Of the parameter after the one at `text`, or of the first; NULL if there is none. */
static const char *find_next_parameter(const char *text)
{
    text = strpbrk(text, "(,");
    return text ? text + strspn(text, "(, ") : NULL;
}

static void count_positional(struct gpu_signature *signature)
{
    bool has_defaults = false;
    const char *next = find_next_parameter(signature->text);
    for (; next && *next != '*'; next = find_next_parameter(next)) {
        has_defaults |= next[strcspn(next, "=,)")] == '=';
        signature->required_count += !has_defaults;
        signature->positional_count++;
    }
    signature->has_keywords = next != NULL;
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
        count_positional(signature);
    return signature->text != NULL;
}

size_t gpu_signature_find_keyword(const char *signature, const struct gpu_token *keyword)
{
    size_t position = 0;
    for (const char *next = find_next_parameter(signature); next;
         next = find_next_parameter(next)) {
        if (starts_with(next, keyword, "=,)"))
            return position;
        position += *next != '*';
    }
    return GPU_MAX_ARGUMENTS;
}

size_t gpu_parameter_position(enum gpu_operation operation, const char *name)
{
    return gpu_signature_find_keyword(
        GPU_OPERATION_FACTS[operation].signature,
        &(struct gpu_token){.text = name, .length = (int)strlen(name)});
}
