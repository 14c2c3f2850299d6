#include "gpu/doctor/checks.h"

/* A link needs every earlier link to be sound. The others stand alone. */
static const struct {
    const char *name;
    gpu_judge *judge;
    bool is_link;
} CHECKS[] = {
    {"hardware", gpu_check_hardware, true},
    {"kernel_module", gpu_check_kernel_module, true},
    {"device_nodes", gpu_check_device_nodes, true},
    {"driver_library", gpu_check_driver_library, true},
    {"driver_cuda_version", gpu_check_driver_cuda_version, true},
    {"toolkits", gpu_check_toolkits, false},
    {"search_paths", gpu_check_search_paths, false},
    {"host_compiler", gpu_check_host_compiler, false},
    {"cmake", gpu_check_cmake, false},
    {"cudnn", gpu_check_cudnn, false},
    {"nsight_systems", gpu_check_nsight_systems, false},
    {"nsight_compute", gpu_check_nsight_compute, false},
    {"container", gpu_check_container, false},
    {"wsl2", gpu_check_wsl, false},
    {"visible_devices", gpu_check_visible_devices, true},
    {"cuda_devices", gpu_check_cuda_devices, true},
    {"telemetry", gpu_check_telemetry, true},
    {"kernels", gpu_check_kernels, true},
    {"kernel_run", gpu_check_kernel_run, true},
    {"memory_errors", gpu_check_memory_errors, false},
    {"data_folder", gpu_check_data_folder, false},
    {"shared_memory", gpu_check_shared_folder, false},
};
_Static_assert(COUNT_OF(CHECKS) <= GPU_MAX_CHECKS, "a diagnosis holds every check");

void gpu_diagnose(const struct gpu_facts *facts, struct gpu_diagnosis *diagnosis)
{
    const char *root_cause = NULL;
    diagnosis->verdict = GPU_CHECK_OK;
    diagnosis->count = COUNT_OF(CHECKS);
    for (size_t index = 0; index < COUNT_OF(CHECKS); index++) {
        struct gpu_check *check = &diagnosis->checks[index];
        *check = (struct gpu_check){.name = CHECKS[index].name, .verdict = GPU_CHECK_SKIP};
        if (root_cause && CHECKS[index].is_link)
            DETAIL("Depends on %s.", root_cause);
        else
            check->verdict = CHECKS[index].judge(facts, check);
        if (check->verdict == GPU_CHECK_FAIL)
            root_cause = check->name;
        if (check->verdict > diagnosis->verdict)
            diagnosis->verdict = check->verdict;
    }
}
