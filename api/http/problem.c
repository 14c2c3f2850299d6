#include "api/http/problem.h"

#include <stdarg.h>
#include <stdio.h>

#include "api/http/document.h"

static const struct {
    unsigned http_status;
    const char *code;
    const char *title;
} PROBLEMS[] = {
    [API_BAD_REQUEST] = {400, "bad_request", "Bad Request"},
    [API_INVALID_JSON] = {400, "invalid_json", "Bad Request"},
    [API_INVALID_NPY] = {400, "invalid_npy", "Bad Request"},
    [API_INVALID_FILE] = {400, "invalid_file", "Bad Request"},
    [API_UNAUTHORIZED] = {401, "unauthorized", "Unauthorized"},
    [API_ORIGIN_NOT_ALLOWED] = {403, "origin_not_allowed", "Forbidden"},
    [API_HOST_NOT_ALLOWED] = {403, "host_not_allowed", "Forbidden"},
    [API_NOT_FOUND] = {404, "not_found", "Not Found"},
    [API_DEVICE_NOT_FOUND] = {404, "device_not_found", "Not Found"},
    [API_VECTOR_NOT_FOUND] = {404, "vector_not_found", "Not Found"},
    [API_TABLE_NOT_FOUND] = {404, "table_not_found", "Not Found"},
    [API_METHOD_NOT_ALLOWED] = {405, "method_not_allowed", "Method Not Allowed"},
    [API_NOT_ACCEPTABLE] = {406, "not_acceptable", "Not Acceptable"},
    [API_REQUEST_TIMEOUT] = {408, "request_timeout", "Request Timeout"},
    [API_SELFTEST_RUNNING] = {409, "selftest_running", "Conflict"},
    [API_PRECONDITION_FAILED] = {412, "precondition_failed", "Precondition Failed"},
    [API_BODY_TOO_LARGE] = {413, "body_too_large", "Content Too Large"},
    [API_JOB_TOO_LARGE] = {413, "job_too_large", "Content Too Large"},
    [API_UNSUPPORTED_MEDIA_TYPE] = {415, "unsupported_media_type", "Unsupported Media Type"},
    [API_MISSING_FIELD] = {422, "missing_field", "Unprocessable Content"},
    [API_UNKNOWN_FIELD] = {422, "unknown_field", "Unprocessable Content"},
    [API_REPEATED_FIELD] = {422, "repeated_field", "Unprocessable Content"},
    [API_CONFLICTING_FIELD] = {422, "conflicting_field", "Unprocessable Content"},
    [API_INVALID_FIELD] = {422, "invalid_field", "Unprocessable Content"},
    [API_INVALID_ELEMENT] = {422, "invalid_element", "Unprocessable Content"},
    [API_LENGTH_MISMATCH] = {422, "length_mismatch", "Unprocessable Content"},
    [API_INVALID_EXPRESSION] = {422, "invalid_expression", "Unprocessable Content"},
    [API_UNKNOWN_NAME] = {422, "unknown_name", "Unprocessable Content"},
    [API_UNUSABLE_FILE] = {422, "unusable_file", "Unprocessable Content"},
    [API_HEADERS_TOO_LARGE] = {431, "headers_too_large", "Request Header Fields Too Large"},
    [API_CUDA_ERROR] = {500, "cuda_error", "Internal Server Error"},
    [API_IMPORTER_FAILED] = {500, "importer_failed", "Internal Server Error"},
    [API_DAMAGED_DATA] = {500, "damaged_data", "Internal Server Error"},
    [API_DISK_ERROR] = {500, "disk_error", "Internal Server Error"},
    [API_OUT_OF_MEMORY] = {503, "out_of_memory", "Service Unavailable"},
    [API_QUEUE_FULL] = {503, "queue_full", "Service Unavailable"},
    [API_TOO_MANY_CONNECTIONS] = {503, "too_many_connections", "Service Unavailable"},
    [API_DEVICE_UNAVAILABLE] = {503, "device_unavailable", "Service Unavailable"},
    [API_SHUTTING_DOWN] = {503, "shutting_down", "Service Unavailable"},
    [API_RESTARTING] = {503, "restarting", "Service Unavailable"},
    [API_JOB_TIMEOUT] = {504, "job_timeout", "Gateway Timeout"},
    [API_OUT_OF_VECTOR_MEMORY] = {507, "out_of_vector_memory", "Insufficient Storage"},
    [API_OUT_OF_DISK_SPACE] = {507, "out_of_disk_space", "Insufficient Storage"},
};

enum api_status api_fail(struct api_problem *problem, enum api_status status, const char *field,
                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->detail, sizeof problem->detail, format, arguments);
    va_end(arguments);
    snprintf(problem->field, sizeof problem->field, "%s", field ? field : "");
    problem->status = status;
    problem->column = 0;
    problem->line = 0;
    problem->may_fit_later = false;
    return status;
}

enum api_status api_fail_at(struct api_problem *problem, enum api_status status,
                            struct gpu_position position, const char *format, ...)
{
    char cause[sizeof problem->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    api_fail(problem, status, position.field, "Column %d: %s", position.column, cause);
    problem->column = position.column;
    return status;
}

enum api_status api_check_gpu(enum gpu_status status, const struct gpu_error *error,
                              struct api_problem *problem)
{
    static const enum api_status EQUIVALENTS[] = {
        [GPU_NO_SUCH_DEVICE] = API_INVALID_FIELD,
        [GPU_UNAVAILABLE] = API_DEVICE_UNAVAILABLE,
        [GPU_MEMORY_FULL] = API_OUT_OF_MEMORY,
        [GPU_QUEUE_FULL] = API_QUEUE_FULL,
        [GPU_BAD_EXPRESSION] = API_INVALID_EXPRESSION,
        [GPU_LENGTH_MISMATCH] = API_LENGTH_MISMATCH,
        [GPU_REPLY_TOO_LARGE] = API_JOB_TOO_LARGE,
        [GPU_VECTOR_MEMORY_FULL] = API_OUT_OF_VECTOR_MEMORY,
        [GPU_FAILED] = API_CUDA_ERROR,
        [GPU_TIMED_OUT] = API_JOB_TIMEOUT,
        [GPU_CONTEXT_LOST] = API_RESTARTING,
    };
    if (status == GPU_OK)
        return API_OK;
    if (error->position.column)
        return api_fail_at(problem, EQUIVALENTS[status], error->position, "%s", error->message);
    api_fail(problem, EQUIVALENTS[status], status == GPU_NO_SUCH_DEVICE ? "device" : NULL, "%s%s",
             error->message,
             status == GPU_CONTEXT_LOST
                 ? " gpuserve is restarting to recover. Try again. Without a data-dir, "
                   "first upload any vectors anew."
                 : "");
    problem->may_fit_later = error->may_fit_later;
    return problem->status;
}

enum api_status api_fail_allocation(struct api_problem *problem)
{
    return api_fail(problem, API_OUT_OF_MEMORY, NULL,
                    "The host is out of memory. Try again shortly.");
}

unsigned api_status_http(enum api_status status)
{
    return PROBLEMS[status].http_status;
}

const char *api_status_code(enum api_status status)
{
    return PROBLEMS[status].code;
}

char *api_problem_render(const struct api_problem *problem)
{
    return api_document_print(json_pack(
        "{s:i, s:s, s:s, s:o, s:o*, s:o*, s:o*}", "status", (int)api_status_http(problem->status),
        "title", PROBLEMS[problem->status].title, "code", PROBLEMS[problem->status].code, "detail",
        api_document_string(problem->detail), "field",
        problem->field[0] ? api_document_string(problem->field) : NULL, "column",
        problem->column ? json_integer(problem->column) : NULL, "line",
        problem->line ? json_integer((json_int_t)problem->line) : NULL));
}
