#include "server/commands.h"

#include <stdlib.h>
#include <unistd.h>

#include "api/data/facts.h"
#include "api/formats/device/diagnosis.h"
#include "api/resources/devices.h"
#include "api/shared/folder.h"
#include "server/backend.h"
#include "server/log.h"

/* Only the first sample is wanted. */
#define SAMPLE_INTERVAL_NS (GPU_HISTORY_SECONDS * NS_PER_SECOND)

/* With many cards and no persistence daemon, NVML takes seconds to start. */
#define COLD_NVML_NS (30 * NS_PER_SECOND)

/* Takes over `text`, where NULL stands for a failed allocation. */
static bool print(char *text)
{
    fputs(text ? text : "gpuserve: The host is out of memory.\n", text ? stdout : stderr);
    bool printed = text && fflush(stdout) == 0;
    free(text);
    return printed;
}

int server_print_devices(const struct config_invocation *invocation)
{
    struct gpu_inventory inventory;
    gpu_inventory_init(&inventory);
    struct gpu_engine_options options = {.inventory = &inventory};
    struct gpu_error error;
    if (server_backend_choose(&invocation->settings, &options, &error) == GPU_NO_SUCH_DEVICE)
        server_log(CONFIG_LOG_WARN, "The daemon would not start. %s", error.message);

    struct api_device_view view = {&inventory, gpu_sampler_create(&inventory, SAMPLE_INTERVAL_NS),
                                   options.backend->name, NULL};
    const struct gpu_device *device = NULL;
    struct api_problem problem;
    bool printed = false;
    if (invocation->device_id[0] &&
        api_devices_find(&inventory, invocation->device_id, &device, &problem))
        fprintf(stderr, "gpuserve: %s\n", problem.detail);
    else
        printed = print(view.sampler ? api_devices_render(&view, device, !invocation->json) : NULL);
    gpu_sampler_destroy(view.sampler);
    gpu_inventory_fini(&inventory);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(refusal && refusal[0]);
}

int server_run_doctor(const struct config_invocation *invocation)
{
    struct gpu_facts facts = {0};
    struct gpu_diagnosis diagnosis = {0};
    struct gpu_inventory inventory;
    gpu_facts_read_software(&facts.software);
    gpu_facts_ask_programs(&facts.software);
    gpu_inventory_init(&inventory);
    gpu_facts_read_driver(&facts);
    if (invocation->settings.data_dir[0])
        api_data_facts_read(&facts.data, invocation->settings.data_dir);
    if (invocation->settings.shared_memory[0])
        api_shared_facts_read(&facts.shared, invocation->settings.shared_memory, NULL);

    struct gpu_sampler *sampler = gpu_sampler_create(&inventory, SAMPLE_INTERVAL_NS);
    if (sampler)
        gpu_sampler_wait(sampler, COLD_NVML_NS);
    char *report = NULL;
    if (sampler && gpu_facts_read_devices(&facts, &inventory, sampler)) {
        gpu_facts_try_kernels(&facts);
        gpu_diagnose(&facts, &diagnosis);
        report = invocation->json ? api_diagnosis_json(&diagnosis)
                                  : api_diagnosis_text(&diagnosis, wants_colour());
    }
    bool passed = print(report) && diagnosis.verdict != GPU_CHECK_FAIL;
    free(facts.devices);
    gpu_sampler_destroy(sampler);
    gpu_inventory_fini(&inventory);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
