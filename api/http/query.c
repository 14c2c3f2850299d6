#include "api/http/query.h"

#include <string.h>
#include <strings.h>

#include "api/http/media.h"

const char *api_query_find(const struct api_request *request, const char *name)
{
    for (size_t index = 0; index < request->parameter_count; index++) {
        if (strcmp(request->parameters[index].name, name) == 0)
            return request->parameters[index].value;
    }
    return NULL;
}

bool api_query_take(struct api_request *request, const char *const *names, size_t name_count,
                    struct api_parameter *taken)
{
    struct api_parameter *parameters = request->parameters;
    for (size_t index = 0; index < request->parameter_count; index++) {
        for (size_t name = 0; name < name_count; name++) {
            if (strcmp(parameters[index].name, names[name]) != 0)
                continue;
            *taken = parameters[index];
            request->parameter_count--;
            memmove(parameters + index, parameters + index + 1,
                    (request->parameter_count - index) * sizeof *parameters);
            return true;
        }
    }
    return false;
}

enum api_status api_query_choose(const struct api_request *request, const char *name,
                                 const char *first, const char *second, bool *is_second,
                                 struct api_problem *problem)
{
    const char *value = api_query_find(request, name);
    *is_second = value && strcasecmp(value, second) == 0;
    if (!value || *is_second || strcasecmp(value, first) == 0)
        return API_OK;
    return api_fail(problem, API_INVALID_FIELD, name, "%s cannot be \"%.40s\". Use %s or %s.", name,
                    value, first, second);
}

enum api_status api_query_wants_text(const struct api_request *request, bool *as_text,
                                     struct api_problem *problem)
{
    static const char *const OFFERS[] = {API_TYPE_JSON, "text/plain"};
    if (api_query_find(request, "format"))
        return api_query_choose(request, "format", "json", "text", as_text, problem);
    int choice = api_media_choose(request->accept, OFFERS, COUNT_OF(OFFERS), 0);
    *as_text = choice == 1;
    if (choice >= 0)
        return API_OK;
    return api_fail(problem, API_NOT_ACCEPTABLE, NULL,
                    "Accept must allow " API_TYPE_JSON " or text/plain.");
}
