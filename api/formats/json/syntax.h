/* Parses an outline's skeleton, and reports broken JSON by its place in the body as sent. */
#pragma once

#include <jansson.h>

#include "api/formats/json/outline.h"
#include "api/http/problem.h"

struct api_json_skeleton {
    json_t *root; /* the caller's; NULL on failure */
    json_error_t error;
    const char *syntax_fault; /* in the body, or NULL */
};

/* On broken syntax this leaves the details to api_json_check_syntax. */
MUST_CHECK enum api_status api_json_skeleton_parse(const struct api_json_outline *outline,
                                                   struct api_json_skeleton *skeleton,
                                                   struct api_problem *problem);

/* After the pieces have been read: fails with the earliest fault, in them or in the skeleton. */
MUST_CHECK enum api_status api_json_check_syntax(const struct api_json_outline *outline,
                                                 const struct api_json_skeleton *skeleton,
                                                 struct api_problem *problem);
