#include "api/resources/health.h"

#include "api/formats/document.h"
#include "api/http/media.h"

enum api_status api_health_answer(struct api_exchange *exchange)
{
    const struct gpu_engine *engine = exchange->service->engine;
    struct gpu_error error;
    enum gpu_status status = gpu_engine_check_health(engine, &error);
    if (status)
        return api_check_gpu(status, &error, &exchange->problem);
    json_t *health =
        json_pack("{s:s, s:s}", "status", "ok", "backend", engine->options.backend->name);
    return api_reply_take_text(&exchange->reply, API_TYPE_JSON, api_document_print(health),
                               &exchange->problem);
}

enum api_status api_health_check_accepting(struct api_exchange *exchange)
{
    if (!atomic_load(&exchange->service->stopping))
        return API_OK;
    return api_fail(&exchange->problem, API_SHUTTING_DOWN, NULL,
                    "gpuserve is shutting down. Try again, or try another instance.");
}

enum api_status api_readiness_answer(struct api_exchange *exchange)
{
    struct gpu_error error;
    enum api_status status = api_health_check_accepting(exchange);
    if (!status)
        status = api_check_gpu(gpu_engine_check_ready(exchange->service->engine, &error), &error,
                               &exchange->problem);
    return status ? status : api_health_answer(exchange);
}
