#include "api/resources/index.h"

#include "api/http/document.h"
#include "api/http/media.h"
#include "api/resources/files.h"
#include "api/shared/folder.h"

static bool wants_page(const struct api_request *request)
{
    static const char *const OFFERS[] = {API_TYPE_JSON, "text/html"};
    return api_media_choose(request->accept, OFFERS, COUNT_OF(OFFERS), 0) == 1;
}

/* The page is for anyone, since it is what asks for the token. */
enum api_status api_index_begin(struct api_exchange *exchange)
{
    return wants_page(&exchange->request) ? API_OK
                                          : api_exchange_admit(exchange, API_TOKEN_HOLDERS);
}

enum api_status api_index_answer(struct api_exchange *exchange)
{
    if (wants_page(&exchange->request))
        return api_files_answer_page(exchange);
    json_t *routes = json_array();
    for (const struct api_route *route = exchange->service->routes; route->path; route++)
        json_array_append_new(routes, json_pack("{s:s, s:s, s:s}", "method", route->method, "path",
                                                route->path, "summary", route->summary));
    const struct api_shared_folder *shared = exchange->service->shared;
    json_t *index = json_pack("{s:s, s:s, s:o*, s:o}", "name", "gpuserve", "version",
                              GPUSERVE_VERSION, "shared_memory",
                              shared ? api_document_string(shared->path) : NULL, "routes", routes);
    return api_reply_take_text(&exchange->reply, API_TYPE_JSON, api_document_print(index),
                               &exchange->problem);
}
