#include <stdlib.h>
#include <unistd.h>

#include "api/resources/devices.h"
#include "config/command_line.h"
#include "server/backend.h"
#include "server/log.h"
#include "server/serve.h"

enum { EXIT_USAGE = 2 };

static int print_devices(const struct config_invocation *invocation)
{
    struct gpu_inventory inventory;
    gpu_inventory_init(&inventory);
    struct gpu_engine_options options = {.inventory = &inventory};
    struct gpu_error error;
    if (server_backend_choose(&invocation->settings, &options, &error) == GPU_NO_SUCH_DEVICE)
        server_log(CONFIG_LOG_WARN, "The daemon would not start. %s", error.message);

    struct api_problem problem;
    const char *page = "";
    struct api_device_pages *pages = api_device_pages_create(&inventory, options.backend->name);
    enum api_status status = pages ? api_device_pages_find(pages, invocation->device_id,
                                                           !invocation->json, &page, &problem)
                                   : api_fail_allocation(&problem);
    if (status)
        fprintf(stderr, "gpuserve: %s\n", problem.detail);
    fputs(page, stdout);
    api_device_pages_destroy(pages);
    gpu_inventory_fini(&inventory);
    return status ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static struct config_invocation invocation;
    struct config_error error;
    if (!config_invocation_init(&invocation, argv + (argc > 0), environ, &error)) {
        fprintf(stderr, "gpuserve: %s\n", error.message);
        return EXIT_USAGE;
    }
    server_log_configure(invocation.settings.log_level, invocation.settings.log_format);
    if (invocation.unknown_variables[0])
        server_log(CONFIG_LOG_WARN, "Ignoring variables that name no setting: %s.",
                   invocation.unknown_variables);

    switch (invocation.command) {
    case CONFIG_SERVE:
        return server_serve(&invocation.settings);
    case CONFIG_DEVICES:
        return print_devices(&invocation);
    case CONFIG_HELP:
        config_print_help(stdout);
        break;
    case CONFIG_VERSION:
        puts("gpuserve " GPUSERVE_VERSION);
        break;
    }
    return EXIT_SUCCESS;
}
