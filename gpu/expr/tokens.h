/* Cuts an expression's text into tokens. */
#pragma once

#include <string.h>

#include "gpu/expr/script.h"

enum gpu_token_kind {
    GPU_TOKEN_END,
    GPU_TOKEN_NUMBER,
    GPU_TOKEN_NAME,
    GPU_TOKEN_QUOTED_NAME, /* its text has the backticks */
    GPU_TOKEN_STRING,      /* and this its quotes */
    GPU_TOKEN_SYMBOL
};

struct gpu_token {
    enum gpu_token_kind kind;
    const char *text;
    int length;
    struct gpu_position position;
    struct gpu_literal literal;
};

/* Replaces `token` with the one after it. Before the first, it has the text and a position alone.
 */
MUST_CHECK enum gpu_status gpu_token_advance(struct gpu_token *token, struct gpu_error *error);

static inline bool gpu_token_is(const struct gpu_token *token, const char *spelling)
{
    return token->text[0] == spelling[0] &&
           strncmp(token->text, spelling, (size_t)token->length) == 0 && !spelling[token->length];
}

/* In UTF-8. */
static inline size_t gpu_count_characters(const char *text, size_t bytes)
{
    size_t count = 0;
    for (size_t index = 0; index < bytes; index++)
        count += (text[index] & 0xc0) != 0x80;
    return count;
}
