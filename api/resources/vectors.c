#include "api/resources/vectors.h"

#include "api/data/change.h"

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

const char *api_vectors_lifetime(const struct api_service *service)
{
    return service->data ? "One with a ttl goes when that has passed, or when gpuserve restarts."
                         : "They last until they are deleted or their ttl has passed, or until "
                           "gpuserve restarts, as it must after a fatal GPU fault. With a "
                           "data-dir, they outlast a restart.";
}

enum api_status api_vectors_fail_missing(struct api_exchange *exchange)
{
    const struct api_service *service = exchange->service;
    enum api_status status = api_change_check_unreadable(service, service->engine->catalog,
                                                         exchange->id, &exchange->problem);
    return status ? status
                  : api_fail(&exchange->problem, API_VECTOR_NOT_FOUND, NULL,
                             "\"%.80s\" is not a resident vector. GET /vectors lists them. %s",
                             exchange->id, api_vectors_lifetime(service));
}
