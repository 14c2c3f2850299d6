/* Reads the inputs that are strings, or arrays of them, as text. */
#pragma once

#include "api/formats/json/body.h"

/* The body's context is the job, whose other names are bound. It does nothing unless the job has a
 * use for text. An input that cannot be read as numbers too gets `is_text`. */
MUST_CHECK enum api_status api_text_inputs_bind(struct api_json_body *body, json_t *inputs);
