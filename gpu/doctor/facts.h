/* What the doctor sees of the machine. Nothing here judges it. */
#pragma once

#include "gpu/inventory.h"
#include "gpu/telemetry/sampler.h"

enum { GPU_PATH_BYTES = 320, GPU_MAX_INSTALLS = 16 };

/* Where Google Kubernetes Engine mounts the driver's libraries, without telling the loader. */
#define GPU_GKE_LIBRARIES "/usr/local/nvidia/lib64"

/* Throughout, a path or version that is absent or unknown is "" or 0. CUDA's versions are numbers
 * as in CUDART_VERSION: 12090 for 12.9. */

struct gpu_driver_facts {
    int cards_on_bus;
    int cards_before_turing; /* of those */
    char other_driver[32];   /* such as nouveau, if it holds a card */
    char distribution[32];   /* its ID in os-release, such as debian */
    int distribution_major;  /* 24 for Ubuntu 24.04 */
    bool is_tegra;
    bool is_wsl;
    bool in_container;
    char module_version[32];
    char bad_node[64]; /* the first device node that cannot be used */
    int bad_node_error;
    char library_path[GPU_PATH_BYTES]; /* of the libcuda that loads, with links followed */
    char library_version[32];
    bool library_is_by_variable; /* LD_LIBRARY_PATH leads to it */
    bool has_gke_library;        /* there is a libcuda in GPU_GKE_LIBRARIES */
    bool lacks_uvm_node;
};

struct gpu_toolkit {
    char path[GPU_PATH_BYTES];
    int version;
    int newest_gcc;
};

struct gpu_cudnn {
    char path[GPU_PATH_BYTES];
    int major;
    bool is_on_library_path;
    char version[32];
    int cuda_version;
};

struct gpu_tool {
    char path[GPU_PATH_BYTES];
    int major;
    int minor;
};

struct gpu_software_facts {
    struct gpu_toolkit toolkits[GPU_MAX_INSTALLS];
    size_t toolkit_count;
    char nvcc[GPU_PATH_BYTES];                 /* the one on PATH */
    bool nvcc_has_toolkit;                     /* which is then the first */
    char stub_folder[GPU_PATH_BYTES];          /* in LD_LIBRARY_PATH */
    const struct gpu_toolkit *library_toolkit; /* the first that LD_LIBRARY_PATH leads into */
    struct gpu_cudnn cudnns[GPU_MAX_INSTALLS]; /* in the order that the loader tries them */
    size_t cudnn_count;
    char nsight_systems[GPU_PATH_BYTES];
    char nsight_compute[GPU_PATH_BYTES];
    struct gpu_tool compiler;
    struct gpu_tool cmake;
    bool programs_were_asked;
};

struct gpu_device_facts {
    struct gpu_sample sample;
    struct gpu_error fault;    /* why its trial or the daemon's jobs fail; empty if they do not */
    uint64_t elements_checked; /* in its trial, as is the next */
    uint64_t elements_wrong;
};

/* Whoever knows the folder's format fills this. An error is an errno, or 0. */
struct gpu_data_facts {
    const char *path; /* NULL if data-dir is not set */
    bool is_absent;   /* the rest is then about its parent */
    int open_error;
    int write_error;
    size_t free_bytes;
    size_t total_bytes;
    bool is_in_memory;
    bool is_overlay;
    bool is_too_new;
    bool has_unreadable_format;
    size_t damaged_count;
    char damage[256]; /* the last, as a sentence */

    /* Only a daemon knows these. */
    int broken_error;
    size_t used_bytes;
    size_t limit_bytes;
};

struct gpu_shared_facts {
    const char *path; /* NULL if shared-memory is not set */
    int open_error;
    bool is_tmpfs;
    size_t free_bytes;
    size_t total_bytes;
    bool was_replaced; /* only a daemon knows this */
};

struct gpu_facts {
    struct gpu_driver_facts driver;
    struct gpu_software_facts software;
    struct gpu_data_facts data;
    struct gpu_shared_facts shared;
    /* Variables; NULL if they are not set. */
    const char *cuda_visible_devices;
    const char *nvidia_visible_devices;
    const char *nvidia_driver_capabilities;

    const struct gpu_inventory *cuda;
    struct gpu_nvml_listing nvml;
    struct gpu_device_facts *devices; /* for each of CUDA's */
    bool kernels_were_tried;
    struct gpu_error daemon_fault; /* why the daemon that asks is not ready; empty if it is */
};

/* These fill zeroed structs from files and variables, and start no program. Any thread. */
void gpu_facts_read_driver(struct gpu_facts *facts);
void gpu_facts_read_software(struct gpu_software_facts *software);

/* Copies what CUDA and NVML have found. The caller frees `facts->devices`. False if out of memory.
 */
MUST_CHECK bool gpu_facts_read_devices(struct gpu_facts *facts, const struct gpu_inventory *cuda,
                                       struct gpu_sampler *sampler);

/* Runs a job and the self-test on each usable device, and so creates CUDA contexts. */
void gpu_facts_try_kernels(struct gpu_facts *facts);

/* Asks the compiler, CMake and each cuDNN its version. It forks, so no other thread may exist. */
void gpu_facts_ask_programs(struct gpu_software_facts *software);
