/* What the head of a job's request asks for: formats, dtype and device. */
#pragma once

#include "api/formats/operands.h"
#include "api/http/request.h"
#include "gpu/engine.h"

enum api_format { API_FORMAT_JSON, API_FORMAT_RAW, API_FORMAT_NPY, API_FORMATS };

extern const char *const API_FORMAT_TYPES[API_FORMATS];

struct api_job_options {
    enum api_format request_format;
    enum api_format reply_format;
    bool is_untyped; /* JSON, unless the body turns out to be .npy */
    bool has_device;
    int device;
};

/* Reads the head. A dtype goes to `operands`. */
MUST_CHECK enum api_status api_job_options_init(struct api_job_options *options,
                                                const struct api_request *request,
                                                const struct gpu_engine *engine,
                                                struct api_operands *operands,
                                                struct api_problem *problem);

/* Sets the request's format, and with it the reply's. */
MUST_CHECK enum api_status api_job_options_set_format(struct api_job_options *options,
                                                      enum api_format format, const char *accept,
                                                      struct api_problem *problem);

/* Fails if the reply's format cannot carry a result of this dtype. */
MUST_CHECK enum api_status api_job_options_check_dtype(const struct api_job_options *options,
                                                       enum gpu_dtype dtype,
                                                       struct api_problem *problem);

/* The same, for one that may be a category. */
MUST_CHECK enum api_status api_job_options_check_result(const struct api_job_options *options,
                                                        const struct api_operands *result,
                                                        struct api_problem *problem);

/* Fails if another device was named before. */
MUST_CHECK enum api_status api_job_options_name_device(struct api_job_options *options,
                                                       const struct gpu_engine *engine,
                                                       const char *name,
                                                       struct api_problem *problem);
