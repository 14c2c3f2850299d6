#include "api/resources/devices.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "api/formats/device_json.h"
#include "api/formats/device_text.h"
#include "api/http/media.h"

struct page {
    char *json;
    char *text;
};

struct api_device_pages {
    const struct gpu_inventory *inventory;
    struct page pages[]; /* the list, then each device */
};

struct api_device_pages *api_device_pages_create(const struct gpu_inventory *inventory,
                                                 const char *backend)
{
    struct api_device_pages *pages =
        calloc(1, sizeof *pages + (size_t)(inventory->count + 1) * sizeof pages->pages[0]);
    if (!pages)
        return NULL;
    pages->inventory = inventory;
    struct page *page = pages->pages;
    *page = (struct page){api_device_list_json(inventory, backend),
                          api_device_list_text(inventory, backend)};
    for (int id = 0; id < inventory->count && page->json && page->text; id++)
        *++page = (struct page){api_device_json(&inventory->devices[id]),
                                api_device_text(&inventory->devices[id])};
    if (page->json && page->text)
        return pages;
    api_device_pages_destroy(pages);
    return NULL;
}

void api_device_pages_destroy(struct api_device_pages *pages)
{
    for (int index = 0; pages && index <= pages->inventory->count; index++) {
        free(pages->pages[index].json);
        free(pages->pages[index].text);
    }
    free(pages);
}

enum api_status api_device_pages_find(const struct api_device_pages *pages, const char *id,
                                      bool as_text, const char **page, struct api_problem *problem)
{
    const struct gpu_inventory *inventory = pages->inventory;
    const struct gpu_device *device = gpu_inventory_find(inventory, id);
    if (id[0] && !device)
        return api_fail(problem, API_DEVICE_NOT_FOUND, NULL, "There is no device \"%.60s\". %s", id,
                        inventory->count == 0
                            ? inventory->reason.message
                            : "Use an id, UUID or PCI bus id from the list of devices.");
    const struct page *found = &pages->pages[device ? device->id + 1 : 0];
    *page = as_text ? found->text : found->json;
    return API_OK;
}

static enum api_status choose_text(const struct api_request *request, bool *as_text,
                                   struct api_problem *problem)
{
    for (size_t index = 0; index < request->parameter_count; index++) {
        const struct api_parameter *parameter = &request->parameters[index];
        if (strcmp(parameter->name, "format") != 0)
            continue;
        *as_text = strcasecmp(parameter->value, "text") == 0;
        if (*as_text || strcasecmp(parameter->value, "json") == 0)
            return API_OK;
        return api_fail(problem, API_INVALID_FIELD, "format",
                        "There is no format \"%.40s\". Use json or text.", parameter->value);
    }
    static const char *const OFFERS[] = {API_TYPE_JSON, "text/plain"};
    int choice = api_media_choose(request->accept, OFFERS, COUNT_OF(OFFERS), 0);
    *as_text = choice == 1;
    if (choice >= 0)
        return API_OK;
    return api_fail(problem, API_NOT_ACCEPTABLE, NULL,
                    "Accept must allow " API_TYPE_JSON " or text/plain.");
}

enum api_status api_devices_answer(struct api_exchange *exchange)
{
    bool as_text = false;
    const char *page = "";
    enum api_status status = choose_text(&exchange->request, &as_text, &exchange->problem);
    if (!status)
        status = api_device_pages_find(exchange->service->device_pages, exchange->id, as_text,
                                       &page, &exchange->problem);
    if (status)
        return status;
    api_reply_add_header(&exchange->reply, "Content-Type",
                         as_text ? "text/plain; charset=utf-8" : API_TYPE_JSON);
    api_reply_add_part(&exchange->reply, page, strlen(page));
    return API_OK;
}
