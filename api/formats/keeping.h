/* What a description says of how a vector or a table is kept. Any thread. */
#pragma once

#include "gpu/vectors/table.h"

struct api_keeping {
    bool is_durable;
    bool is_loaded;
    bool is_damaged;
    int64_t ttl_ns;
};

struct api_keeping_text {
    char text[160];
};

struct api_keeping api_keeping_of_vector(struct gpu_vector *vector);
struct api_keeping api_keeping_of_table(const struct gpu_table *table);

/* As members of a JSON object, each after a comma and the short text `before`. */
struct api_keeping_text api_keeping_print(struct api_keeping keeping, const char *before);
