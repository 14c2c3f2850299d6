#include "api/jobs/ttl.h"

#include "api/http/query.h"
#include "base/duration.h"

#define LONGEST_MS (365 * 86400000.0)

enum api_status api_ttl_read(struct api_job *job, const char *text, struct api_problem *problem)
{
    if (job->ttl_ns)
        return api_fail(problem, API_REPEATED_FIELD, "ttl", "ttl appears twice. Send it once.");
    double ms = text ? base_duration_parse_ms(text) : -1;
    if (ms < 1 || ms > LONGEST_MS)
        return api_fail(problem, API_INVALID_FIELD, "ttl",
                        "ttl must be a time with its unit, such as 30s, 10min or 2h, from 1ms to "
                        "365d. Leave it out for data that is to stay.");
    job->ttl_ns = (int64_t)(ms + 0.5) * NS_PER_MS;
    return API_OK;
}

enum api_status api_ttl_take_from_query(struct api_job *job, struct api_request *request,
                                        struct api_problem *problem)
{
    enum api_status status = API_OK;
    struct api_parameter ttl;
    while (!status && api_query_take(request, (const char *const[]){"ttl"}, 1, &ttl))
        status = api_ttl_read(job, ttl.value, problem);
    return status;
}
