/* Reads a job from JSON. */
#pragma once

#include "api/formats/operands.h"

/* About the text that one thread converts at a time. */
#define API_JSON_PIECE_BYTES (128 * KIB)

/* Converts the vectors into a new buffer in `operands`, which the caller releases, after a failure
 * too. `body` has a pool buffer's slack, which this writes to. Neither the vectors nor the problem
 * depend on `piece_bytes` or on the crew. */
MUST_CHECK enum api_status api_json_read_job(char *body, size_t bytes, size_t piece_bytes,
                                             const struct api_codec *codec,
                                             struct api_operands *operands,
                                             struct api_problem *problem);
