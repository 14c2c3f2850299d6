#include "gpu/inventory.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

void gpu_inventory_fini(struct gpu_inventory *inventory)
{
    for (int id = 0; id < inventory->count; id++)
        free(inventory->devices[id].peers);
    free(inventory->devices);
}

static bool matches_ordinal(const struct gpu_device *device, const char *id)
{
    return id[strspn(id, "0123456789")] == '\0' && strtol(id, NULL, 10) == device->id;
}

/* PyTorch prints a UUID with no prefix, and nvidia-smi gives a MIG instance's its own. */
static bool matches_uuid(const struct gpu_device *device, const char *id)
{
    const size_t prefix = strlen("GPU-");
    if (strncasecmp(id, "GPU-", prefix) == 0 || strncasecmp(id, "MIG-", prefix) == 0)
        id += prefix;
    return device->uuid[0] && strcasecmp(id, device->uuid + prefix) == 0;
}

/* nvidia-smi pads the domain to eight digits, and lspci leaves out a domain of 0. */
static bool matches_pci_bus_id(const struct gpu_device *device, const char *id)
{
    const char *own = device->pci_bus_id;
    if (strcasecmp(id + strspn(id, "0"), own + strspn(own, "0")) == 0 && strchr(id, ':'))
        return true;
    return strncmp(own, "0000:", 5) == 0 && strcasecmp(id, own + 5) == 0;
}

const struct gpu_device *gpu_inventory_find(const struct gpu_inventory *inventory, const char *id)
{
    for (int index = 0; index < inventory->count && id[0]; index++) {
        const struct gpu_device *device = &inventory->devices[index];
        if (matches_ordinal(device, id) || matches_uuid(device, id) ||
            matches_pci_bus_id(device, id))
            return device;
    }
    return NULL;
}
