/* Devices with an H200's main figures. */
#include "gpu/cuda/kernels.h"
#include "tests/fakes/cuda_faults.h"

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    *driverVersion = fake_setting("FAKE_CUDA_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (fake_setting("FAKE_CUDA_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000)
        return cudaErrorInsufficientDriver;
    *count = fake_setting("FAKE_CUDA_DEVICES", 1);
    return *count ? fake_fault("cudaGetDeviceCount") : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    *prop = (struct cudaDeviceProp){
        .name = "Fake GPU",
        .major = device == 0 ? fake_setting("FAKE_CUDA_MAJOR", 9) : 9,
        .totalGlobalMem = 150109880320,
        .sharedMemPerBlock = 49152,
        .multiProcessorCount = 132,
        .maxThreadsDim = {1024, 1024, 64},
        .maxTexture2D = {131072, 65536},
        .memoryBusWidth = 6016,
        .ECCEnabled = 1,
        .pciBusID = 0xa0 + device,
        .pciDeviceID = 6,
        .gpuDirectRDMAFlushWritesOptions = 0x80000001,
    };
    for (size_t index = 0; index < sizeof prop->uuid.bytes; index++)
        prop->uuid.bytes[index] = (char)(index ? 0x11 * index : (size_t)device);
    return fake_fault("cudaGetDeviceProperties");
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    (void)device;
    *value = attr == cudaDevAttrMemoryClockRate ? 3201000 : attr == cudaDevAttrGpuOverlap;
    return attr == cudaDevAttrClockRate ? cudaErrorInvalidValue : cudaSuccess;
}

/* Linked in pairs. */
cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice)
{
    *canAccessPeer = device / 2 == peerDevice / 2;
    return cudaSuccess;
}

int gpu_cuda_oldest_capability(void)
{
    return 75;
}
