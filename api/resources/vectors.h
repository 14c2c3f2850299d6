/* What every route says of the names of resident vectors. Any thread. */
#pragma once

#include "api/exchange.h"

MUST_CHECK enum api_status api_vectors_check_name(const char *name, const char *field,
                                                  struct api_problem *problem);

/* A sentence on why a vector or a table may be gone. */
const char *api_vectors_lifetime(const struct api_service *service);

/* For the name in the path. */
enum api_status api_vectors_fail_missing(struct api_exchange *exchange);
