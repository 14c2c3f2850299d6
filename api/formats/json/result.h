/* Writes a job's result as JSON. */
#pragma once

#include <sys/uio.h>

#include "api/formats/operands.h"

/* The text is in parts, since each thread writes where its longest possible text would start. */
struct api_json_result {
    struct gpu_buffer buffer;
    struct iovec *parts;
    size_t part_count;
};

/* The memory that writing it takes. */
size_t api_json_result_bytes(const struct api_operands *vector);

/* `result` starts zeroed. `device` is JSON text. */
MUST_CHECK enum api_status api_json_result_init(struct api_json_result *result,
                                                const struct api_operands *vector,
                                                const char *backend, const char *device,
                                                const struct api_codec *codec,
                                                struct api_problem *problem);
void api_json_result_fini(struct api_json_result *result);
