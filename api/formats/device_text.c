#include "api/formats/device_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LABEL "%-40s"

struct writer {
    FILE *out;
    char *text;
    size_t length;
};

static bool start(struct writer *writer)
{
    writer->out = open_memstream(&writer->text, &writer->length);
    return writer->out != NULL;
}

static char *finish(struct writer *writer)
{
    if (fclose(writer->out) == 0)
        return writer->text;
    free(writer->text);
    return NULL;
}

static const char *or_unknown(const char *text)
{
    return text[0] ? text : "unknown";
}

static void write_in_binary_units(FILE *out, int64_t bytes)
{
    static const char *const UNITS[] = {"KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(UNITS); unit++)
        amount /= 1024;
    fprintf(out, " (%.4g %s)", amount, UNITS[unit]);
}

static void write_value(FILE *out, const struct gpu_property *property)
{
    if (property->count == 0) {
        fputs("unknown", out);
    } else if (property->kind == GPU_PROPERTY_TEXT) {
        fputs(property->text, out);
    } else if (property->kind == GPU_PROPERTY_FLAG) {
        fputs(property->numbers[0] ? "yes" : "no", out);
    } else {
        for (size_t index = 0; index < property->count; index++)
            fprintf(out, "%s%" PRId64, index ? " x " : "", property->numbers[index]);
        if (property->unit[0])
            fprintf(out, " %s", property->unit);
        if (strcmp(property->unit, "bytes") == 0 && property->numbers[0] >= 1024)
            write_in_binary_units(out, property->numbers[0]);
    }
}

static void write_fault(FILE *out, const struct gpu_device *device)
{
    if (!gpu_device_is_usable(device))
        fprintf(out, "\nDevice %d cannot run jobs. %s\n", device->id, device->fault.message);
}

char *api_device_text(const struct gpu_device *device)
{
    struct writer writer;
    if (!start(&writer))
        return NULL;
    FILE *out = writer.out;
    fprintf(out, LABEL "%d\n", "Device", device->id);
    fprintf(out, LABEL "%s\n", "PCI bus id", or_unknown(device->pci_bus_id));
    fprintf(out, LABEL "%s\n", "Compute capability", or_unknown(device->compute_capability));
    if (device->peak_memory_bandwidth_bytes_per_second)
        fprintf(out, LABEL "%.0f GB/s\n", "Peak memory bandwidth",
                (double)device->peak_memory_bandwidth_bytes_per_second / 1e9);
    fprintf(out, LABEL "%s", "Peers", device->peer_count ? "" : "none");
    for (size_t index = 0; index < device->peer_count; index++)
        fprintf(out, "%s%d", index ? ", " : "", device->peers[index]);
    fputs("\n\n", out);
    for (size_t index = 0; index < device->property_count; index++) {
        fprintf(out, LABEL, device->properties[index].name);
        write_value(out, &device->properties[index]);
        fputc('\n', out);
    }
    write_fault(out, device);
    return finish(&writer);
}

static void write_device_rows(FILE *out, const struct gpu_inventory *inventory)
{
    const struct gpu_device *end = inventory->devices + inventory->count;
    size_t name_width = strlen("unknown");
    for (const struct gpu_device *device = inventory->devices; device < end; device++)
        name_width = size_max(name_width, strlen(device->name));
    fprintf(out, "ID  %-*s  CAPABILITY  %10s  SMS  %-12s  UUID\n", (int)name_width, "NAME",
            "MEMORY", "PCI BUS ID");
    for (const struct gpu_device *device = inventory->devices; device < end; device++)
        fprintf(out, "%2d  %-*s  %-10s  %6zu MiB  %3d  %-12s  %s\n", device->id, (int)name_width,
                or_unknown(device->name), device->compute_capability,
                device->total_memory_bytes / MIB, device->multiprocessors, device->pci_bus_id,
                device->uuid);
    for (const struct gpu_device *device = inventory->devices; device < end; device++)
        write_fault(out, device);
}

char *api_device_list_text(const struct gpu_inventory *inventory, const char *backend)
{
    struct writer writer;
    if (!start(&writer))
        return NULL;
    fprintf(
        writer.out,
        "Back end         %s\nDriver           %s\nCUDA in driver   %s\nCUDA in gpuserve %s\n\n",
        backend, or_unknown(inventory->driver_version), or_unknown(inventory->cuda_driver_version),
        or_unknown(inventory->cuda_runtime_version));
    if (inventory->count == 0)
        fprintf(writer.out, "%s\n", inventory->reason.message);
    else
        write_device_rows(writer.out, inventory);
    return finish(&writer);
}
