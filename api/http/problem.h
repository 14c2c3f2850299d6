/* Every way a request can fail, and what the client is told. */
#pragma once

#include "gpu/error.h"

enum api_status {
    API_OK,
    API_PENDING, /* no failure: the answer is being worked out on another thread */
    API_BAD_REQUEST,
    API_INVALID_JSON,
    API_INVALID_NPY,
    API_INVALID_FILE,
    API_UNAUTHORIZED,
    API_ORIGIN_NOT_ALLOWED,
    API_HOST_NOT_ALLOWED,
    API_NOT_FOUND,
    API_DEVICE_NOT_FOUND,
    API_VECTOR_NOT_FOUND,
    API_TABLE_NOT_FOUND,
    API_METHOD_NOT_ALLOWED,
    API_NOT_ACCEPTABLE,
    API_REQUEST_TIMEOUT,
    API_SELFTEST_RUNNING,
    API_PRECONDITION_FAILED,
    API_BODY_TOO_LARGE,
    API_JOB_TOO_LARGE,
    API_UNSUPPORTED_MEDIA_TYPE,
    API_MISSING_FIELD,
    API_UNKNOWN_FIELD,
    API_REPEATED_FIELD,
    API_CONFLICTING_FIELD,
    API_INVALID_FIELD,
    API_INVALID_ELEMENT,
    API_LENGTH_MISMATCH,
    API_INVALID_EXPRESSION,
    API_UNKNOWN_NAME,
    API_UNUSABLE_FILE,
    API_HEADERS_TOO_LARGE,
    API_CUDA_ERROR,
    API_IMPORTER_FAILED,
    API_DAMAGED_DATA,
    API_DISK_ERROR,
    API_OUT_OF_MEMORY,
    API_QUEUE_FULL,
    API_TOO_MANY_CONNECTIONS,
    API_DEVICE_UNAVAILABLE,
    API_SHUTTING_DOWN,
    API_RESTARTING,
    API_JOB_TIMEOUT,
    API_OUT_OF_VECTOR_MEMORY,
    API_OUT_OF_DISK_SPACE,
    API_STATUSES,
};

/* The texts may hold any bytes that a client sent. */
struct api_problem {
    enum api_status status;
    char field[96]; /* empty if no one field is at fault */
    char detail[512];
    int column;         /* of the fault in an expression, or 0 */
    size_t line;        /* of the fault in a file, or 0 */
    bool may_fit_later; /* as in struct gpu_error */
};

/* Fills `problem` and returns `status`. `field` may be NULL. */
PRINTF_LIKE(4)
enum api_status api_fail(struct api_problem *problem, enum api_status status, const char *field,
                         const char *format, ...);

/* The same, for a fault in an expression. */
PRINTF_LIKE(4)
enum api_status api_fail_at(struct api_problem *problem, enum api_status status,
                            struct gpu_position position, const char *format, ...);

/* Passes on a result from gpu/, success included. */
MUST_CHECK enum api_status api_check_gpu(enum gpu_status status, const struct gpu_error *error,
                                         struct api_problem *problem);

enum api_status api_fail_allocation(struct api_problem *problem);

/* Of a failure. */
unsigned api_status_http(enum api_status status);
const char *api_status_code(enum api_status status);

/* The RFC 9457 document, which the caller frees. NULL when out of memory. */
char *api_problem_render(const struct api_problem *problem);
