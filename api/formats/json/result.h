/* Writes a job's results as JSON. */
#pragma once

#include <sys/uio.h>

#include "api/formats/operands.h"
#include "gpu/program.h"

/* In metadata, a category's labels are under its name with this added. */
#define API_LABELS_SUFFIX ".labels"

/* The text is in parts, since each thread writes where its longest possible text would start. It
 * starts zeroed. */
struct api_json_result {
    struct gpu_buffer buffer;
    struct iovec *parts;
    size_t part_count;
};

/* One result with the name "", which is written bare, or else named ones under "results". */
struct api_json_content {
    const struct gpu_result *results;
    size_t count;
    const char *backend;
    const char *device; /* JSON text */

    /* Only an object is written, with each grouped result's keys as a string of JSON under its
     * tensor's name. A category's labels are so under NAME.labels. With no such result, the text
     * has no parts. */
    bool is_metadata;
    bool leaves_out_elements; /* of its one result, which went to a shared file */
};

enum { API_JSON_MAX_SHAPE_BYTES = GPU_MAX_KEYS * sizeof "9223372036854775807" + sizeof "[" };

static inline const char *api_json_tensor_name(const struct gpu_result *result)
{
    return result->name[0] ? result->name : "result";
}

/* Writes a JSON array, and returns the end of the text. */
char *api_json_write_shape(const struct gpu_result *result, char *out);

/* The memory that writing them takes. */
size_t api_json_results_bytes(const struct api_json_content *content);
size_t api_json_result_bytes(const struct api_operands *vector);

/* `held_bytes` is the memory that the job holds already. */
MUST_CHECK enum api_status api_json_results_init(struct api_json_result *text,
                                                 const struct api_json_content *content,
                                                 size_t held_bytes, const struct api_codec *codec,
                                                 struct api_problem *problem);

/* The same, for the one result that the operands hold. */
MUST_CHECK enum api_status api_json_result_init(struct api_json_result *text,
                                                const struct api_operands *vector,
                                                const char *backend, const char *device,
                                                const struct api_codec *codec,
                                                struct api_problem *problem);
void api_json_result_fini(struct api_json_result *text);
