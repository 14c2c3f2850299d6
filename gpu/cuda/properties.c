#include "gpu/cuda/properties.h"

#include <string.h>

enum source {
    FROM_INTS,
    FROM_UNSIGNED,
    FROM_SIZE,
    FROM_ATTRIBUTE,
    FROM_COMPUTE_MODE,
    FROM_DEVICE_TEXT,
};

struct row {
    const char *name;
    const char *unit;
    enum gpu_property_kind kind;
    enum source source;
    size_t location; /* an offset, or an attribute */
    size_t bytes;
};

#define MEMBER(member, unit, kind, source)                                                         \
    {                                                                                              \
#member, unit, kind, source, offsetof(struct cudaDeviceProp, member),                      \
            sizeof(((struct cudaDeviceProp *)0)->member)                                           \
    }
#define INTS(member, unit) MEMBER(member, unit, GPU_PROPERTY_NUMBER, FROM_INTS)
#define FLAG(member) MEMBER(member, "", GPU_PROPERTY_FLAG, FROM_INTS)
#define UNSIGNED(member) MEMBER(member, "", GPU_PROPERTY_NUMBER, FROM_UNSIGNED)
#define SIZE(member) MEMBER(member, "bytes", GPU_PROPERTY_NUMBER, FROM_SIZE)
#define TEXT(member)                                                                               \
    {                                                                                              \
#member, "", GPU_PROPERTY_TEXT, FROM_DEVICE_TEXT, offsetof(struct gpu_device, member), 0   \
    }

static const struct row ROWS[] = {
    TEXT(name),
    TEXT(uuid),
    TEXT(luid),
    UNSIGNED(luidDeviceNodeMask),
    SIZE(totalGlobalMem),
    SIZE(sharedMemPerBlock),
    INTS(regsPerBlock, "registers"),
    INTS(warpSize, "threads"),
    SIZE(memPitch),
    INTS(maxThreadsPerBlock, "threads"),
    INTS(maxThreadsDim, "threads"),
    INTS(maxGridSize, "blocks"),
    SIZE(totalConstMem),
    INTS(major, ""),
    INTS(minor, ""),
    SIZE(textureAlignment),
    SIZE(texturePitchAlignment),
    INTS(multiProcessorCount, ""),
    FLAG(integrated),
    FLAG(canMapHostMemory),
    INTS(maxTexture1D, ""),
    INTS(maxTexture1DMipmap, ""),
    INTS(maxTexture2D, ""),
    INTS(maxTexture2DMipmap, ""),
    INTS(maxTexture2DLinear, ""),
    INTS(maxTexture2DGather, ""),
    INTS(maxTexture3D, ""),
    INTS(maxTexture3DAlt, ""),
    INTS(maxTextureCubemap, ""),
    INTS(maxTexture1DLayered, ""),
    INTS(maxTexture2DLayered, ""),
    INTS(maxTextureCubemapLayered, ""),
    INTS(maxSurface1D, ""),
    INTS(maxSurface2D, ""),
    INTS(maxSurface3D, ""),
    INTS(maxSurface1DLayered, ""),
    INTS(maxSurface2DLayered, ""),
    INTS(maxSurfaceCubemap, ""),
    INTS(maxSurfaceCubemapLayered, ""),
    SIZE(surfaceAlignment),
    FLAG(concurrentKernels),
    FLAG(ECCEnabled),
    INTS(pciBusID, ""),
    INTS(pciDeviceID, ""),
    INTS(pciDomainID, ""),
    FLAG(tccDriver),
    INTS(asyncEngineCount, ""),
    FLAG(unifiedAddressing),
    INTS(memoryBusWidth, "bits"),
    INTS(l2CacheSize, "bytes"),
    INTS(persistingL2CacheMaxSize, "bytes"),
    INTS(maxThreadsPerMultiProcessor, "threads"),
    FLAG(streamPrioritiesSupported),
    FLAG(globalL1CacheSupported),
    FLAG(localL1CacheSupported),
    SIZE(sharedMemPerMultiprocessor),
    INTS(regsPerMultiprocessor, "registers"),
    FLAG(managedMemory),
    FLAG(isMultiGpuBoard),
    INTS(multiGpuBoardGroupID, ""),
    FLAG(hostNativeAtomicSupported),
    FLAG(pageableMemoryAccess),
    FLAG(concurrentManagedAccess),
    FLAG(computePreemptionSupported),
    FLAG(canUseHostPointerForRegisteredMem),
    FLAG(cooperativeLaunch),
    SIZE(sharedMemPerBlockOptin),
    FLAG(pageableMemoryAccessUsesHostPageTables),
    FLAG(directManagedMemAccessFromHost),
    INTS(maxBlocksPerMultiProcessor, "blocks"),
    INTS(accessPolicyMaxWindowSize, "bytes"),
    SIZE(reservedSharedMemPerBlock),
    FLAG(hostRegisterSupported),
    FLAG(sparseCudaArraySupported),
    FLAG(hostRegisterReadOnlySupported),
    FLAG(timelineSemaphoreInteropSupported),
    FLAG(memoryPoolsSupported),
    FLAG(gpuDirectRDMASupported),
    UNSIGNED(gpuDirectRDMAFlushWritesOptions),
    INTS(gpuDirectRDMAWritesOrdering, ""),
    UNSIGNED(memoryPoolSupportedHandleTypes),
    FLAG(deferredMappingCudaArraySupported),
    FLAG(ipcEventSupported),
    FLAG(clusterLaunch),
    FLAG(unifiedFunctionPointers),
#if CUDART_VERSION >= 13000
    INTS(deviceNumaConfig, ""),
    INTS(deviceNumaId, ""),
    FLAG(mpsEnabled),
    INTS(hostNumaId, ""),
    UNSIGNED(gpuPciDeviceID),
    UNSIGNED(gpuPciSubsystemID),
    FLAG(hostNumaMultinodeIpcSupported),
#else
    INTS(singleToDoublePrecisionPerfRatio, ""),
    FLAG(cooperativeMultiDeviceLaunch),
#endif
    /* Members until CUDA 12, and attributes in every version. */
    {"clockRate", "kHz", GPU_PROPERTY_NUMBER, FROM_ATTRIBUTE, cudaDevAttrClockRate, 0},
    {"memoryClockRate", "kHz", GPU_PROPERTY_NUMBER, FROM_ATTRIBUTE, cudaDevAttrMemoryClockRate, 0},
    {"deviceOverlap", "", GPU_PROPERTY_FLAG, FROM_ATTRIBUTE, cudaDevAttrGpuOverlap, 0},
    {"kernelExecTimeoutEnabled", "", GPU_PROPERTY_FLAG, FROM_ATTRIBUTE,
     cudaDevAttrKernelExecTimeout, 0},
    {"computeMode", "", GPU_PROPERTY_TEXT, FROM_COMPUTE_MODE, cudaDevAttrComputeMode, 0},
    {"maxTexture1DLinear", "", GPU_PROPERTY_NUMBER, FROM_ATTRIBUTE,
     cudaDevAttrMaxTexture1DLinearWidth, 0},
};
_Static_assert(COUNT_OF(ROWS) <= GPU_MAX_PROPERTIES, "gpu_device holds every property");

static void read_attribute(const struct row *row, int device, struct gpu_property *property)
{
    int value = 0;
    if (cudaDeviceGetAttribute(&value, (enum cudaDeviceAttr)row->location, device) == cudaSuccess)
        property->numbers[0] = value;
    else
        property->count = 0;
}

static const char *compute_mode_word(int64_t mode)
{
    static const char *const WORDS[] = {"default", "exclusive_thread", "prohibited",
                                        "exclusive_process"};
    return (uint64_t)mode < COUNT_OF(WORDS) ? WORDS[mode] : "unknown";
}

static struct gpu_property read_row(const struct row *row, const char *source,
                                    const struct gpu_device *device)
{
    struct gpu_property property = {
        .name = row->name, .unit = row->unit, .kind = row->kind, .count = 1};
    switch (row->source) {
    case FROM_INTS:
        property.count = row->bytes / sizeof(int);
        for (size_t index = 0; index < property.count; index++)
            property.numbers[index] = ((const int *)(source + row->location))[index];
        break;
    case FROM_UNSIGNED:
        property.numbers[0] = *(const unsigned *)(source + row->location);
        break;
    case FROM_SIZE:
        property.numbers[0] = (int64_t)(*(const size_t *)(source + row->location));
        break;
    case FROM_ATTRIBUTE:
        read_attribute(row, device->id, &property);
        break;
    case FROM_COMPUTE_MODE:
        read_attribute(row, device->id, &property);
        property.text = compute_mode_word(property.numbers[0]);
        break;
    case FROM_DEVICE_TEXT:
        property.text = (const char *)device + row->location;
        break;
    }
    return property;
}

void gpu_cuda_list_properties(const struct cudaDeviceProp *source, struct gpu_device *device)
{
    for (size_t index = 0; index < COUNT_OF(ROWS); index++)
        device->properties[index] = read_row(&ROWS[index], (const char *)source, device);
    device->property_count = COUNT_OF(ROWS);
}

int64_t gpu_cuda_property_number(const struct gpu_device *device, const char *name)
{
    for (size_t index = 0; index < device->property_count; index++) {
        if (strcmp(device->properties[index].name, name) == 0)
            return device->properties[index].numbers[0];
    }
    return 0;
}
