#include "api/resources/vector_version.h"

#include <inttypes.h>
#include <stdio.h>

struct api_etag api_version_etag(const struct api_service *service, uint64_t version)
{
    struct api_etag etag;
    snprintf(etag.text, sizeof etag.text, "\"%s-%" PRIu64 "\"", service->instance, version);
    return etag;
}

enum api_conditions api_version_judge(const struct api_exchange *exchange, uint64_t version)
{
    if (!exchange->request.if_match && !exchange->request.if_none_match)
        return API_CONDITIONS_HOLD;
    struct api_etag etag = api_version_etag(exchange->service, version);
    return api_conditions_judge(&exchange->request, version ? etag.text : NULL);
}

static bool conditions_hold(const void *exchange, uint64_t version)
{
    return api_version_judge(exchange, version) == API_CONDITIONS_HOLD;
}

struct gpu_condition api_version_condition(const struct api_exchange *exchange)
{
    return (struct gpu_condition){conditions_hold, exchange};
}

enum api_status api_version_fail(struct api_exchange *exchange, const char *noun, const char *name)
{
    const struct api_request *request = &exchange->request;
    const char *cause = !request->if_none_match ? "has changed or gone since the ETag in If-Match"
                        : !request->if_match    ? "exists, which If-None-Match rules out"
                                                : "does not meet both If-Match and If-None-Match";
    return api_fail(&exchange->problem, API_PRECONDITION_FAILED, NULL,
                    "%.80s %s, so nothing was done. HEAD /%ss/%.80s gives its present ETag.", name,
                    cause, noun, name);
}
