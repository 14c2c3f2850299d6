#include "api/resources/vectors.h"

#include "api/resources/vector_version.h"

enum api_status api_vectors_check_name(const char *name, const char *field,
                                       struct api_problem *problem)
{
    if (gpu_is_name(name))
        return API_OK;
    return api_fail(problem, API_INVALID_FIELD, field,
                    "\"%.80s\" cannot be a name. Use up to %d ASCII letters, digits and _, with no "
                    "digit first.",
                    name, GPU_MAX_NAME_BYTES);
}

enum api_status api_vectors_fail_missing(const char *name, struct api_problem *problem)
{
    return api_fail(problem, API_VECTOR_NOT_FOUND, NULL,
                    "\"%.80s\" is not a resident vector. " API_VECTORS_LIFETIME, name);
}

enum api_status api_vectors_delete(struct api_exchange *exchange)
{
    if (exchange->request.parameter_count > 0)
        return api_fail(&exchange->problem, API_UNKNOWN_FIELD, exchange->request.parameters[0].name,
                        "DELETE takes no query, and frees the whole vector.");
    enum gpu_change change = gpu_catalog_remove(exchange->service->engine->catalog, exchange->id,
                                                api_version_condition(exchange));
    if (change == GPU_NOT_FOUND)
        return api_vectors_fail_missing(exchange->id, &exchange->problem);
    if (change == GPU_CONDITION_FAILED)
        return api_version_fail(exchange, "vector", exchange->id);
    exchange->reply.status = 204;
    return API_OK;
}
