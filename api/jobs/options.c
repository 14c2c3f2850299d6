#include "api/jobs/options.h"

#include <string.h>

#include "api/http/media.h"
#include "gpu/placement.h"

#define THE_TYPES API_TYPE_JSON ", " API_TYPE_RAW " or " API_TYPE_NPY

const char *const API_FORMAT_TYPES[API_FORMATS] = {[API_FORMAT_JSON] = API_TYPE_JSON,
                                                   [API_FORMAT_RAW] = API_TYPE_RAW,
                                                   [API_FORMAT_NPY] = API_TYPE_NPY};

enum api_status api_job_options_set_format(struct api_job_options *options, enum api_format format,
                                           const char *accept, struct api_problem *problem)
{
    int choice = api_media_choose(accept, API_FORMAT_TYPES, API_FORMATS, (int)format);
    if (choice < 0)
        return api_fail(problem, API_NOT_ACCEPTABLE, NULL, "Accept must allow " THE_TYPES ".");
    options->request_format = format;
    options->reply_format = (enum api_format)choice;
    return API_OK;
}

enum api_status api_job_options_check_dtype(const struct api_job_options *options,
                                            enum gpu_dtype dtype, struct api_problem *problem)
{
    if (options->reply_format != API_FORMAT_NPY || GPU_DTYPE_FACTS[dtype].npy_code)
        return API_OK;
    return api_fail(problem, API_NOT_ACCEPTABLE, NULL,
                    "The .npy format has no %s. Accept " API_TYPE_JSON " or " API_TYPE_RAW
                    ", or cast it in /compute, as in float32(x).",
                    gpu_dtype_name(dtype));
}

enum api_status api_job_options_check_result(const struct api_job_options *options,
                                             const struct api_operands *result,
                                             struct api_problem *problem)
{
    if (result->labels && options->reply_format != API_FORMAT_JSON)
        return api_fail(
            problem, API_NOT_ACCEPTABLE, NULL,
            "Raw bytes and .npy hold numbers, and this is a category. Accept " API_TYPE_JSON ".");
    return api_job_options_check_dtype(options, result->dtype, problem);
}

enum api_status api_job_options_name_device(struct api_job_options *options,
                                            const struct gpu_engine *engine, const char *name,
                                            struct api_problem *problem)
{
    int device = 0;
    struct gpu_error error;
    enum gpu_status status = gpu_engine_find_device(engine, name, &device, &error);
    if (status)
        return api_check_gpu(status, &error, problem);
    if (options->has_device && options->device != device)
        return api_fail(problem, API_CONFLICTING_FIELD, "device",
                        "The request names two different devices. State it once.");
    options->has_device = true;
    options->device = device;
    return API_OK;
}

static enum api_status read_content_type(struct api_job_options *options,
                                         const struct api_request *request,
                                         struct api_problem *problem)
{
    const char *type = request->content_type ? request->content_type : "";
    for (enum api_format format = 0; format < API_FORMATS; format++) {
        if (api_media_is(type, API_FORMAT_TYPES[format]))
            return api_job_options_set_format(options, format, request->accept, problem);
    }
    /* What curl and fetch send when they are not told. */
    options->is_untyped = !type[0] || api_media_is(type, "application/x-www-form-urlencoded") ||
                          api_media_is(type, "text/plain");
    if (options->is_untyped)
        return api_job_options_set_format(options, API_FORMAT_JSON, request->accept, problem);
    return api_fail(
        problem, API_UNSUPPORTED_MEDIA_TYPE, NULL,
        "A body cannot be \"%.60s\". Convert the data to JSON, raw binary numbers or .npy, and "
        "send that as " THE_TYPES ".",
        type);
}

enum api_status api_job_options_init(struct api_job_options *options,
                                     const struct api_request *request,
                                     const struct gpu_engine *engine, struct api_operands *operands,
                                     struct api_problem *problem)
{
    *options = (struct api_job_options){.device = engine->options.default_device};
    enum api_status status = read_content_type(options, request, problem);
    for (size_t index = 0; index < request->parameter_count && !status; index++) {
        const struct api_parameter *parameter = &request->parameters[index];
        if (strcmp(parameter->name, "dtype") == 0)
            status = api_operands_name_dtype(operands, parameter->value, problem);
        else if (strcmp(parameter->name, "device") == 0)
            status = api_job_options_name_device(options, engine, parameter->value, problem);
        else
            status = api_fail(problem, API_UNKNOWN_FIELD, parameter->name,
                              "The query parameter \"%.60s\" is unknown. A job takes dtype and "
                              "device, and one that stores its result takes ttl.",
                              parameter->name);
    }
    return status;
}
