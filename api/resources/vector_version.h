/* The ETag of a resident vector or a table, and the conditions that a request sets on it. */
#pragma once

#include "api/exchange.h"
#include "api/http/conditions.h"

struct api_etag {
    char text[48];
};

/* Any thread. No two writes give the same one, even across a restart. */
struct api_etag api_version_etag(const struct gpu_entry *entry);

/* `entry` is the name's present one, or NULL. */
enum api_conditions api_version_judge(const struct api_request *request,
                                      const struct gpu_entry *entry);

/* The connection's thread, since it reads the request. */
enum api_status api_version_fail(struct api_exchange *exchange, const char *noun, const char *name);
