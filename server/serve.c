#include "server/serve.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "config/machine.h"
#include "gpu/base/trace.h"
#include "server/backend.h"
#include "server/http/front.h"
#include "server/log.h"
#include "server/signals.h"
#include "server/socket/listener.h"

enum {
    SPIN_NS = 100000,
    MIN_CORES_TO_SPIN = 4, /* with fewer, a spinning thread holds up the one it waits for */
    ACCEPT_PAUSE_MS = 100,
    GRACE_SECONDS = 30, /* for clients to finish sending and reading after a stop */
};

struct daemon {
    struct server_listener listener;
    struct gpu_inventory inventory;
    struct gpu_engine *engine;
    struct gpu_sampler *sampler;
    struct server_context context;
    struct server_front *front;
    int64_t grace_ends_ns;
};

static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool choose_backend(const struct config_settings *settings,
                           struct gpu_engine_options *options)
{
    struct gpu_error error;
    enum gpu_status status = server_backend_choose(settings, options, &error);
    bool may_fall_back = status == GPU_UNAVAILABLE && settings->backend == CONFIG_BACKEND_AUTO;
    if (may_fall_back)
        server_log(CONFIG_LOG_WARN, "Jobs will run on %s. %s",
                   options->backend == &GPU_CPU_BACKEND ? "the CPU" : "another GPU", error.message);
    else if (status)
        server_log(CONFIG_LOG_ERROR, "Cannot run jobs on a GPU. %s", error.message);
    return !status || may_fall_back;
}

static bool start(struct daemon *daemon)
{
    struct server_context *context = &daemon->context;
    const struct config_settings *settings = context->settings;
    if (!server_listener_init(&daemon->listener, settings))
        return false;
    gpu_inventory_init(&daemon->inventory);
    size_t cores = config_machine_cores("");
    bool may_spin = size_max(cores, settings->threads) >= MIN_CORES_TO_SPIN;
    struct gpu_engine_options options = {.inventory = &daemon->inventory,
                                         .memory_bytes = settings->max_memory_bytes,
                                         .vector_memory_bytes = settings->vector_memory_bytes,
                                         .spin_ns = may_spin ? SPIN_NS : 0};
    if (!choose_backend(settings, &options))
        return false;

    if (!options.vector_memory_bytes && options.backend == &GPU_CPU_BACKEND)
        options.vector_memory_bytes = config_machine_memory_bytes("") / 4;
    options.sampler = daemon->sampler =
        gpu_sampler_create(&daemon->inventory, (int64_t)settings->sample_interval_ms * NS_PER_MS);
    if (daemon->sampler)
        daemon->engine = gpu_engine_create(&options);
    if (daemon->engine)
        context->service = api_service_create(
            &(struct api_service_options){daemon->engine, settings->max_body_bytes, cores});
    context->linger = server_linger_create();
    if (context->service && context->linger)
        daemon->front = server_front_create(context, options.spin_ns);
    if (!daemon->front)
        server_log(CONFIG_LOG_ERROR, "Cannot start: the system refused a thread, a descriptor or "
                                     "memory. Raise its limits, or lower --threads.");
    return daemon->front != NULL;
}

static void announce(const struct daemon *daemon)
{
    int device = daemon->engine->options.default_device;
    char place[320] = "the CPU";
    if (device == GPU_ANY_DEVICE)
        snprintf(place, sizeof place, "the least busy GPU");
    else if (!gpu_engine_is_cpu(daemon->engine))
        snprintf(place, sizeof place, "device %d, %s", device,
                 daemon->inventory.devices[device].name);
    server_log(CONFIG_LOG_INFO,
               "Listening on %s with jobs on %s. Try: curl %s/vecadd -d "
               "'{\"a\":[1,2,3],\"b\":[0.1,0.2,0.3]}'",
               daemon->listener.url, place, daemon->listener.url);
}

static void accept_until_signalled(struct daemon *daemon, int signal_fd)
{
    struct pollfd watched[] = {{signal_fd, POLLIN, 0}, {daemon->listener.fd, POLLIN, 0}};
    server_signals_allow();
    while (!watched[0].revents) {
        poll(watched, COUNT_OF(watched), -1);
        if (!server_front_accept(daemon->front, daemon->listener.fd))
            poll(watched, 1, ACCEPT_PAUSE_MS);
    }
}

static void drain(struct daemon *daemon)
{
    atomic_store(&daemon->context.service->stopping, true);
    server_listener_fini(&daemon->listener);
    server_log(CONFIG_LOG_INFO, "Stopping once the jobs in flight are answered.");
    daemon->grace_ends_ns = clock_now_ns() + GRACE_SECONDS * NS_PER_SECOND;
    server_front_drain(daemon->front, daemon->grace_ends_ns);
}

/* The crew and the workers go before the loops, whose mailboxes they post to. */
static void destroy(struct daemon *daemon)
{
    api_service_destroy(daemon->context.service);
    gpu_engine_destroy(daemon->engine);
    server_front_destroy(daemon->front);
    server_linger_destroy(daemon->context.linger, daemon->grace_ends_ns);
    gpu_sampler_destroy(daemon->sampler);
    gpu_inventory_fini(&daemon->inventory);
    server_listener_fini(&daemon->listener);
}

int server_serve(const struct config_settings *settings)
{
    int signal_fd = server_signals_init();
    raise_descriptor_limit();
    gpu_trace_init();
    if (signal_fd < 0) {
        server_log(CONFIG_LOG_ERROR, "Cannot start: %s.", strerror(errno));
        return EXIT_FAILURE;
    }

    struct daemon daemon = {.context.settings = settings};
    bool started = start(&daemon);
    if (started) {
        announce(&daemon);
        accept_until_signalled(&daemon, signal_fd);
        drain(&daemon);
    }
    destroy(&daemon);
    close(signal_fd);
    return started ? EXIT_SUCCESS : EXIT_FAILURE;
}
