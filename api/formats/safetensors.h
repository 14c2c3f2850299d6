/* Lays out results as a safetensors file: the size of a header, the header in JSON, and the data.
 */
#pragma once

#include "api/formats/json/result.h"

/* It starts zeroed. The first parts are the header, and the others point at the results' own data.
 */
struct api_safetensors {
    char *header; /* up to its metadata */
    struct api_json_result metadata;
    struct iovec *parts;
    size_t part_count;
};

/* The name "" is written as "result". `held_bytes` is the memory that the job holds already. */
MUST_CHECK enum api_status api_safetensors_init(struct api_safetensors *file,
                                                const struct gpu_result *results, size_t count,
                                                size_t held_bytes, const struct api_codec *codec,
                                                struct api_problem *problem);
void api_safetensors_fini(struct api_safetensors *file);
