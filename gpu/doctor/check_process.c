#include "gpu/doctor/checks.h"
#include "gpu/system.h"

#define RECOVER_CARD                                                                               \
    "sudo dmesg | grep -i xid gives the cause. Check the card's power and seating, then reboot."

static bool lacks_capability(const struct gpu_facts *facts, const char *capability)
{
    const char *given = facts->nvidia_driver_capabilities;
    return given && given[0] && !strstr(given, capability) && strcmp(given, "all") != 0;
}

enum gpu_verdict gpu_check_container(const struct gpu_facts *facts, struct gpu_check *check)
{
    if (!facts->driver.in_container) {
        DETAIL("This is not a Docker, Podman or Kubernetes container.");
        return GPU_CHECK_OK;
    }
    DETAIL("This is a container.");
    if (facts->nvidia_visible_devices)
        DETAIL(" NVIDIA_VISIBLE_DEVICES is \"%.200s\".", facts->nvidia_visible_devices);
    /* Under CDI the variables have no effect, so they count only when something is missing. */
    if ((lacks_capability(facts, "compute") && facts->cuda->count == 0) ||
        (lacks_capability(facts, "utility") && facts->nvml.status)) {
        DETAIL(" NVIDIA_DRIVER_CAPABILITIES is \"%.200s\", but CUDA needs compute and telemetry "
               "needs utility.",
               facts->nvidia_driver_capabilities);
        FIX("docker run -e NVIDIA_DRIVER_CAPABILITIES=compute,utility");
        return GPU_CHECK_WARN;
    }
    return GPU_CHECK_OK;
}

enum gpu_verdict gpu_check_wsl(const struct gpu_facts *facts, struct gpu_check *check)
{
    DETAIL(facts->driver.is_wsl
               ? "This is WSL2. The driver belongs in Windows: install none in Linux."
               : "This is not WSL2.");
    return GPU_CHECK_OK;
}

enum gpu_verdict gpu_check_visible_devices(const struct gpu_facts *facts, struct gpu_check *check)
{
    const char *visible = facts->cuda_visible_devices;
    if (!visible) {
        DETAIL("CUDA_VISIBLE_DEVICES is not set.");
        return GPU_CHECK_OK;
    }
    DETAIL("CUDA_VISIBLE_DEVICES is \"%.400s\"", visible);
    if (facts->cuda->start != GPU_START_NO_DEVICE) {
        DETAIL(".");
        return GPU_CHECK_OK;
    }
    DETAIL(visible[0] ? ", which names no GPU that CUDA can find, or one twice."
                      : ", which hides every GPU.");
    FIX("unset CUDA_VISIBLE_DEVICES, or set it to an index or UUID from nvidia-smi -L.");
    return GPU_CHECK_FAIL;
}

static void explain_no_start(const struct gpu_inventory *cuda, struct gpu_check *check)
{
    const char *reason = cuda->reason.message;
    const char *referral = strstr(reason, " " GPU_ASK_THE_DOCTOR);
    DETAIL("%.*s", (int)(referral ? (size_t)(referral - reason) : strlen(reason)), reason);
    if (cuda->start == GPU_START_NOT_BUILT)
        FIX("scripts/serve");
    else if (cuda->start == GPU_START_NOT_READY)
        FIX("sudo systemctl start nvidia-fabricmanager");
    else
        FIX("sudo dmesg | grep NVRM shows what the driver says. After a suspend, sudo rmmod "
            "nvidia_uvm && sudo modprobe nvidia_uvm often cures it.");
}

enum gpu_verdict gpu_check_cuda_devices(const struct gpu_facts *facts, struct gpu_check *check)
{
    const struct gpu_inventory *cuda = facts->cuda;
    if (cuda->count == 0)
        explain_no_start(cuda, check);
    for (const struct gpu_device *device = cuda->devices; device < cuda->devices + cuda->count;
         device++) {
        DETAIL("%s", device->id ? " " : "");
        if (device->name[0])
            DETAIL("Device %d is %s.", device->id, device->name);
        if (!gpu_device_is_usable(device) && !gpu_device_lacks_kernels(device)) {
            DETAIL(device->name[0] ? " %s" : "%s", device->fault.message);
            TEXT_SET(check->fix, device->name[0] ? "sudo nvidia-smi -c DEFAULT" : RECOVER_CARD);
        }
    }
    for (size_t index = 0; index < facts->nvml.count; index++) {
        if (facts->nvml.cards[index].status == GPU_NVML_GPU_IS_LOST) {
            DETAIL(" NVML's card %zu has fallen off the bus.", index);
            TEXT_SET(check->fix, RECOVER_CARD);
        }
    }
    return check->fix[0] ? GPU_CHECK_FAIL : GPU_CHECK_OK;
}

enum gpu_verdict gpu_check_telemetry(const struct gpu_facts *facts, struct gpu_check *check)
{
    int status = facts->nvml.status;
    for (size_t index = 0; index < facts->nvml.count && !status; index++) {
        if (facts->nvml.cards[index].status == GPU_NVML_UNKNOWN)
            status = GPU_NVML_UNKNOWN;
    }
    if (!status) {
        DETAIL("NVML works.");
        return GPU_CHECK_OK;
    }
    DETAIL("Jobs can run, but there are no readings: %s.", gpu_nvml_explain(status));
    if (facts->driver.is_tegra)
        FIX("Use tegrastats on a Jetson.");
    else if (status == GPU_NVML_NO_LIBRARY)
        FIX("sudo apt install libnvidia-ml1 (Debian). In a container, add utility to "
            "NVIDIA_DRIVER_CAPABILITIES.");
    else if (status == GPU_NVML_UNKNOWN && facts->driver.in_container)
        FIX(GPU_LOST_NODES_FIX);
    else
        FIX("If nvidia-smi fails too, sudo reboot. Otherwise restart gpuserve.");
    return GPU_CHECK_WARN;
}

enum gpu_verdict gpu_check_kernels(const struct gpu_facts *facts, struct gpu_check *check)
{
    const struct gpu_inventory *cuda = facts->cuda;
    DETAIL("This gpuserve has kernels for compute capability %s.", cuda->architectures);
    char needed[256] = "";
    bool lacks_any = false;
    for (const struct gpu_device *device = cuda->devices; device < cuda->devices + cuda->count;
         device++) {
        char entry[16];
        TEXT_SET(entry, ";%d", device->architecture);
        if (!strstr(needed, entry))
            TEXT_APPEND(needed, "%s", entry);
        lacks_any |= gpu_device_lacks_kernels(device);
        if (gpu_device_lacks_kernels(device))
            DETAIL(" %s", device->fault.message);
        else
            DETAIL(" Device %d is %s%s.", device->id, device->compute_capability,
                   device->kernels == GPU_KERNELS_FROM_PTX
                       ? ", for which the driver compiles them at the first job"
                       : "");
    }
    if (lacks_any)
        FIX("With a toolkit that knows them: cmake -S . -B build '-DCMAKE_CUDA_ARCHITECTURES=%s'",
            needed + 1);
    return lacks_any ? GPU_CHECK_FAIL : GPU_CHECK_OK;
}

enum gpu_verdict gpu_check_kernel_run(const struct gpu_facts *facts, struct gpu_check *check)
{
    if (facts->daemon_fault) {
        DETAIL("%s", facts->daemon_fault);
        FIX("If that lasts, restart gpuserve. sudo dmesg | grep -i xid shows any fault of the "
            "card.");
        return GPU_CHECK_FAIL;
    }
    if (!facts->trials) {
        DETAIL("This route runs nothing. POST /devices/0/selftest does.");
        return GPU_CHECK_SKIP;
    }
    for (int id = 0; id < facts->cuda->count; id++) {
        const struct gpu_trial *trial = &facts->trials[id];
        DETAIL("%sDevice %d: ", id ? " " : "", id);
        if (trial->status) {
            DETAIL("%s", trial->error.message);
            TEXT_SET(check->fix, "nvidia-smi shows whether other processes fill or hold the GPU, "
                                 "and sudo dmesg | grep -i xid any fault.");
        } else {
            DETAIL("%llu of %llu elements were wrong.",
                   (unsigned long long)trial->report.elements_wrong,
                   (unsigned long long)trial->report.elements_checked);
            if (trial->report.elements_wrong)
                TEXT_SET(check->fix, "Stop using this GPU. nvidia-smi -q -d ECC,ROW_REMAPPER shows "
                                     "its memory's health.");
        }
    }
    return check->fix[0] ? GPU_CHECK_FAIL : GPU_CHECK_OK;
}
