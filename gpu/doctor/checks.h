/* The doctor's checks. Each writes its detail and any fix, and returns its verdict. */
#pragma once

#include "base/text.h"
#include "gpu/doctor/verdict.h"

#define DETAIL(...) TEXT_APPEND(check->detail, __VA_ARGS__)
#define FIX(...) TEXT_APPEND(check->fix, __VA_ARGS__)

typedef enum gpu_verdict gpu_judge(const struct gpu_facts *facts, struct gpu_check *check);

#define RESET_CARD                                                                                 \
    "Stop every process that uses the GPU, gpuserve too, and run sudo nvidia-smi -r. If that is "  \
    "refused, reboot."

/* These add to the fix: how to get a driver that runs this build, and a build for these GPUs. */
void gpu_advise_driver(const struct gpu_facts *facts, struct gpu_check *check);
void gpu_advise_build(const struct gpu_facts *facts, struct gpu_check *check);

/* From the bus to the driver's library. */
gpu_judge gpu_check_hardware, gpu_check_kernel_module, gpu_check_device_nodes,
    gpu_check_driver_library, gpu_check_driver_cuda_version;

/* What it takes to build and profile. None of it is needed to run gpuserve, so none of it fails. */
gpu_judge gpu_check_toolkits, gpu_check_search_paths, gpu_check_host_compiler, gpu_check_cmake,
    gpu_check_cudnn, gpu_check_nsight_systems, gpu_check_nsight_compute;

/* From what surrounds this process to the devices that it finds. */
gpu_judge gpu_check_container, gpu_check_wsl, gpu_check_visible_devices, gpu_check_cuda_devices,
    gpu_check_telemetry;

/* Whether those devices compute. */
gpu_judge gpu_check_kernels, gpu_check_kernel_run, gpu_check_memory_errors;

/* Whether data can be kept. It reads only `facts->data`. */
gpu_judge gpu_check_data_folder;
/* Whether callers can share files. It reads only `facts->shared`. */
gpu_judge gpu_check_shared_folder;
