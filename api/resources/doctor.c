#include "api/resources/doctor.h"

#include <stdlib.h>

#include "api/data/facts.h"
#include "api/formats/device/diagnosis.h"
#include "api/http/media.h"
#include "api/http/query.h"
#include "api/shared/folder.h"
#include "gpu/health.h"

/* False if out of memory. */
static bool examine(const struct api_service *service, struct gpu_diagnosis *diagnosis)
{
    const struct api_device_view *view = &service->devices;
    struct gpu_facts facts = {0};
    struct gpu_error error;
    if (!gpu_facts_read_devices(&facts, view->inventory, view->sampler))
        return false;
    if (gpu_engine_check_ready(view->engine, &error))
        facts.daemon_fault = error;
    for (int id = 0; id < view->inventory->count; id++) {
        if (gpu_engine_check_gpu(view->engine, id, &error))
            facts.devices[id].fault = error;
    }
    gpu_facts_read_software(&facts.software);
    gpu_facts_read_driver(&facts);
    if (service->data)
        api_data_facts_copy(&facts.data, service->data);
    if (service->shared)
        api_shared_facts_read(&facts.shared, service->shared->path, service->shared);
    gpu_diagnose(&facts, diagnosis);
    free(facts.devices);
    return true;
}

static enum api_status write_json(struct api_exchange *exchange)
{
    struct gpu_diagnosis diagnosis;
    char *text = examine(exchange->service, &diagnosis) ? api_diagnosis_json(&diagnosis) : NULL;
    return api_reply_take_text(&exchange->reply, API_TYPE_JSON, text, &exchange->problem);
}

static enum api_status write_text(struct api_exchange *exchange)
{
    struct gpu_diagnosis diagnosis;
    char *text =
        examine(exchange->service, &diagnosis) ? api_diagnosis_text(&diagnosis, false) : NULL;
    return api_reply_take_text(&exchange->reply, API_TYPE_TEXT, text, &exchange->problem);
}

enum api_status api_doctor_answer(struct api_exchange *exchange)
{
    bool as_text = false;
    enum api_status status = api_query_wants_text(&exchange->request, &as_text, &exchange->problem);
    return status ? status
                  : api_exchange_delegate(exchange, exchange->service->short_tasks,
                                          as_text ? write_text : write_json);
}
