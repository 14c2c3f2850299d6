/* Reads JSON that is nothing but vectors into a new buffer in `operands`. The caller releases it,
 * after a failure too. The text and its pieces are as for api_json_body_read. */
#pragma once

#include "api/formats/json/body.h"

/* {"a": [...], "b": [...]}, with any options. Either may be a bare number or a reference. */
MUST_CHECK enum api_status api_json_read_pair(char *text, size_t bytes, size_t piece_bytes,
                                              const struct api_codec *codec,
                                              struct api_operands *operands,
                                              struct api_problem *problem);

/* A bare array, which messages call `name`, or a reference. */
MUST_CHECK enum api_status api_json_read_vector(char *text, size_t bytes, const char *name,
                                                const struct api_codec *codec,
                                                struct api_operands *operands,
                                                struct api_problem *problem);
