/* Cuts an expression's text into tokens. */
#pragma once

#include "gpu/expr/expression.h"

enum gpu_token_kind { GPU_TOKEN_END, GPU_TOKEN_NUMBER, GPU_TOKEN_NAME, GPU_TOKEN_SYMBOL };

struct gpu_token {
    enum gpu_token_kind kind;
    const char *text;
    int length;
    int column;
    struct gpu_scalar scalar;
};

/* Replaces `token` with the one after it. Before the first, it has the text and column 1 alone. */
MUST_CHECK enum gpu_status gpu_token_advance(struct gpu_token *token, struct gpu_error *error);
