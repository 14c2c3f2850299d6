#include "gpu/error.h"

#include <stdarg.h>
#include <stdio.h>

enum gpu_status gpu_fail(struct gpu_error *error, enum gpu_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->position = (struct gpu_position){0};
    error->may_fit_later = false;
    return status;
}

enum gpu_status gpu_fail_at(struct gpu_error *error, enum gpu_status status,
                            struct gpu_position position, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->position = position;
    error->may_fit_later = false;
    return status;
}

enum gpu_status gpu_fail_allocation(struct gpu_error *error)
{
    return gpu_fail(error, GPU_MEMORY_FULL, "The host is out of memory.");
}
