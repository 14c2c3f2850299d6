/* Finds functions and their parameters in the table of operations. */
#pragma once

#include "gpu/expr/tokens.h"

struct gpu_signature {
    enum gpu_operation operation;
    enum gpu_dtype dtype; /* of a cast */
    const char *text;
    size_t required_count; /* of the first ones */
    size_t positional_count;
    bool has_keywords; /* further parameters, which go by keyword alone */
};

/* False if no function has the token's name. */
bool gpu_signature_find(const struct gpu_token *name, struct gpu_signature *signature);

/* Each gives a parameter's position, or GPU_MAX_ARGUMENTS if there is none of that name. */
size_t gpu_signature_find_keyword(const char *signature, const struct gpu_token *keyword);
size_t gpu_parameter_position(enum gpu_operation operation, const char *name);
