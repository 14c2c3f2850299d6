/* Reads a request's query. Parameters of other names are ignored. */
#pragma once

#include "api/http/problem.h"
#include "api/http/request.h"

/* The first value of that name, or NULL. */
const char *api_query_find(const struct api_request *request, const char *name);

/* Takes the first parameter that has one of those names out of `request`, which is the caller's
 * copy. False if there is none. */
bool api_query_take(struct api_request *request, const char *const *names, size_t name_count,
                    struct api_parameter *taken);

/* For a parameter that is one of two words, in any letter case. Absent, it is the first. */
MUST_CHECK enum api_status api_query_choose(const struct api_request *request, const char *name,
                                            const char *first, const char *second, bool *is_second,
                                            struct api_problem *problem);

/* Text or JSON, from `format` or else from Accept. */
MUST_CHECK enum api_status api_query_wants_text(const struct api_request *request, bool *as_text,
                                                struct api_problem *problem);
