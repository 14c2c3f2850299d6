#include "api/resources/vector_version.h"

#include <inttypes.h>
#include <stdio.h>

struct api_etag api_version_etag(const struct gpu_entry *entry)
{
    struct api_etag etag;
    snprintf(etag.text, sizeof etag.text, "\"%016" PRIx64 "-%" PRIu64 "\"", entry->instance,
             entry->version);
    return etag;
}

enum api_conditions api_version_judge(const struct api_request *request,
                                      const struct gpu_entry *entry)
{
    if (!request->if_match && !request->if_none_match)
        return API_CONDITIONS_HOLD;
    return api_conditions_judge(request, entry ? api_version_etag(entry).text : NULL);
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
