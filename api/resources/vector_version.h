/* The ETag of a resident vector or a table, and the conditions that a request sets on it. A version
 * of 0 stands for none. The connection's thread alone, since these read the request. */
#pragma once

#include "api/exchange.h"
#include "api/http/conditions.h"

struct api_etag {
    char text[48];
};

/* No two writes give the same one, even across a restart. */
struct api_etag api_version_etag(const struct api_service *service, uint64_t version);

enum api_conditions api_version_judge(const struct api_exchange *exchange, uint64_t version);

/* For the catalog, which judges it as a change takes effect. */
struct gpu_condition api_version_condition(const struct api_exchange *exchange);

enum api_status api_version_fail(struct api_exchange *exchange, const char *noun, const char *name);
