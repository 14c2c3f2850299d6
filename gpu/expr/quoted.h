/* Strings, which are in either quote and have JSON's escapes, and names in backticks. */
#pragma once

#include "gpu/expr/tokens.h"

/* Sets the kind and length of a token whose text starts with one of the three marks. */
MUST_CHECK enum gpu_status gpu_quoted_read(struct gpu_token *token, struct gpu_error *error);

/* What a string or a name spells. `out` has room for the token's length. Returns the bytes. */
size_t gpu_quoted_decode(const struct gpu_token *token, char *out);
