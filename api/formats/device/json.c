#include "api/formats/device/json.h"

#include "api/formats/device/sample.h"
#include "api/http/document.h"

static json_t *text_or_null(const char *text)
{
    return text[0] ? api_document_string(text) : json_null();
}

static json_t *number_or_null(json_int_t number)
{
    return number ? json_integer(number) : json_null();
}

static json_t *summary(const struct api_device_state *state)
{
    const struct gpu_device *device = state->device;
    const char *error = state->error.message;
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o*}", "id", device->id, "uuid",
                     text_or_null(device->uuid), "name", text_or_null(device->name), "pci_bus_id",
                     text_or_null(device->pci_bus_id), "compute_capability",
                     text_or_null(device->compute_capability), "total_memory_bytes",
                     number_or_null((json_int_t)device->total_memory_bytes), "multiprocessors",
                     number_or_null(device->multiprocessors), "error",
                     error[0] ? api_document_string(error) : NULL);
}

static json_t *property_value(const struct gpu_property *property)
{
    if (property->count == 0)
        return json_null();
    if (property->kind == GPU_PROPERTY_TEXT)
        return api_document_string(property->text);
    if (property->kind == GPU_PROPERTY_FLAG)
        return json_boolean(property->numbers[0]);
    if (property->count == 1)
        return json_integer(property->numbers[0]);
    json_t *array = json_array();
    for (size_t index = 0; index < property->count; index++)
        json_array_append_new(array, json_integer(property->numbers[index]));
    return array;
}

char *api_device_json(const struct api_device_state *state)
{
    const struct gpu_device *device = state->device;
    const struct gpu_sample *sample = &state->sample;
    json_t *peers = json_array();
    for (size_t index = 0; index < device->peer_count; index++)
        json_array_append_new(peers, json_integer(device->peers[index]));
    json_t *properties = json_object();
    json_t *units = json_object();
    for (size_t index = 0; index < device->property_count; index++) {
        const struct gpu_property *property = &device->properties[index];
        json_object_set_new(properties, property->name, property_value(property));
        if (property->unit[0])
            json_object_set_new(units, property->name, json_string(property->unit));
    }

    json_t *document = summary(state);
    json_object_set_new(document, "peak_memory_bandwidth_bytes_per_second",
                        number_or_null(device->peak_memory_bandwidth_bytes_per_second));
    json_object_set_new(document, "nvml_index",
                        sample->nvml_index < 0 ? json_null() : json_integer(sample->nvml_index));
    json_object_set_new(document, "peers", peers);
    json_object_set_new(document, "telemetry", api_sample_json(sample));
    json_object_set_new(document, "properties", properties);
    json_object_set_new(document, "property_units", units);
    return api_document_print(document);
}

char *api_device_list_json(const struct api_device_view *view)
{
    const struct gpu_inventory *inventory = view->inventory;
    json_t *devices = json_array();
    for (int id = 0; id < inventory->count; id++) {
        struct api_device_state state;
        api_device_state_read(view, id, &state);
        json_array_append_new(devices, summary(&state));
    }
    return api_document_print(json_pack(
        "{s:s, s:i, s:o*, s:o, s:o, s:o, s:o}", "backend", view->backend, "count", inventory->count,
        "reason", inventory->count ? NULL : api_document_string(inventory->reason.message),
        "driver_version", text_or_null(inventory->driver_version), "cuda_driver_version",
        text_or_null(api_version_of(inventory->cuda_driver_version).text), "cuda_runtime_version",
        text_or_null(api_version_of(inventory->cuda_runtime_version).text), "devices", devices));
}
