#include "server/serve.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/data/facts.h"
#include "api/data/open.h"
#include "api/data/room.h"
#include "api/resources/health.h"
#include "api/routes.h"
#include "api/shared/folder.h"
#include "base/log_output.h"
#include "base/trace.h"
#include "config/machine.h"
#include "gpu/doctor/checks.h"
#include "gpu/health.h"
#include "server/backend.h"
#include "server/http/dispatcher.h"
#include "server/log.h"
#include "server/signals.h"
#include "server/socket/listener.h"
#include "server/systemd.h"

enum {
    SPIN_NS = 100000,
    MIN_CORES_TO_SPIN = 4, /* with fewer, a spinning thread holds up the one it waits for */
    ACCEPT_PAUSE_MS = 100,
    WATCH_MS = 200,          /* between looks at the devices, and at what has expired */
    STOP_GRACE_MS = 25000,   /* for requests in flight */
    LONGEST_STOP_MS = 30000, /* that, and cleaning up */
    RESTART_GRACE_MS = 500,
    RESTART_SECONDS = 60, /* for a driver that has just failed to start again */
    CLEAN_UP_SECONDS = 4,
};

struct daemon {
    struct server_restart_state *restart_state;
    struct gpu_inventory inventory;
    struct gpu_engine *engine;
    struct gpu_sampler *sampler;
    struct api_shared_folder *shared;
    struct server_context context;
    struct server_dispatcher *dispatcher;
};

static bool choose_backend(struct server_restart_state *restart_state,
                           struct gpu_engine_options *options)
{
    struct gpu_error error;
    enum gpu_status status = server_backend_choose(&restart_state->settings, options, &error);
    bool is_on_gpu = options->backend != &GPU_CPU_BACKEND;
    bool may_fall_back = status == GPU_UNAVAILABLE &&
                         restart_state->settings.backend == CONFIG_BACKEND_AUTO &&
                         (is_on_gpu || !restart_state->was_on_gpu);
    if (may_fall_back)
        server_log(CONFIG_LOG_WARN, "Jobs will run on %s. %s",
                   is_on_gpu ? "another GPU" : "the CPU", error.message);
    else if (status)
        server_log(CONFIG_LOG_ERROR, "Cannot run jobs on a GPU. %s", error.message);
    restart_state->was_on_gpu = is_on_gpu;
    return !status || may_fall_back;
}

static bool open_data_folder(const struct server_context *context, size_t cores)
{
    const struct config_settings *settings = context->settings;
    if (!settings->data_dir[0]) {
        if (settings->data_size_bytes)
            server_log(CONFIG_LOG_WARN, "data-size has no effect, since data-dir is not set.");
        return true;
    }
    struct gpu_error error;
    if (!api_data_open(
            context->service,
            (struct api_data_options){settings->data_dir, settings->data_size_bytes, cores},
            &error)) {
        server_log(CONFIG_LOG_ERROR, "Cannot use %s as data-dir. %s", settings->data_dir,
                   error.message);
        return false;
    }
    struct gpu_facts facts = {0};
    struct gpu_check check = {0};
    api_data_facts_copy(&facts.data, context->service->data);
    if (gpu_check_data_folder(&facts, &check) >= GPU_CHECK_WARN)
        server_log(CONFIG_LOG_WARN, "data-dir needs attention. %s %s", check.detail, check.fix);
    return true;
}

static bool open_shared_folder(struct daemon *daemon)
{
    const struct config_settings *settings = daemon->context.settings;
    if (!settings->shared_memory[0])
        return true;
    struct gpu_facts facts = {0};
    struct gpu_check check = {0};
    api_shared_facts_read(&facts.shared, settings->shared_memory, NULL);
    enum gpu_verdict verdict = gpu_check_shared_folder(&facts, &check);
    if (verdict == GPU_CHECK_FAIL) {
        server_log(CONFIG_LOG_ERROR, "Cannot use shared-memory. %s %s", check.detail, check.fix);
        return false;
    }
    if (verdict == GPU_CHECK_WARN)
        server_log(CONFIG_LOG_WARN, "shared-memory needs attention. %s %s", check.detail,
                   check.fix);
    struct api_service *service = daemon->context.service;
    service->shared = daemon->shared = api_shared_folder_create(
        settings->shared_memory, service->engine->options.backend, settings->shared_pinned_bytes);
    if (daemon->shared)
        server_signals_guard(daemon->shared->mappings);
    else
        server_log(CONFIG_LOG_ERROR,
                   "Cannot use shared-memory: the system refused a thread, a descriptor or an "
                   "inotify instance. Raise its limits, such as fs.inotify.max_user_instances.");
    return daemon->shared != NULL;
}

static bool start(struct daemon *daemon)
{
    struct server_context *context = &daemon->context;
    const struct config_settings *settings = context->settings;
    if (daemon->restart_state->listener.fd < 0 &&
        !server_listener_init(&daemon->restart_state->listener, settings))
        return false;
    gpu_inventory_init(&daemon->inventory);
    size_t cores = config_machine_cores("");
    bool may_spin = size_max(cores, settings->threads) >= MIN_CORES_TO_SPIN;
    struct gpu_engine_options options = {.inventory = &daemon->inventory,
                                         .cores = cores,
                                         .memory_bytes = settings->max_memory_bytes,
                                         .vector_memory_bytes = settings->vector_memory_bytes,
                                         .timeout_ns = (int64_t)settings->timeout_ms * NS_PER_MS,
                                         .spin_ns = may_spin ? SPIN_NS : 0};
    if (!choose_backend(daemon->restart_state, &options))
        return false;

    if (!options.vector_memory_bytes && options.backend == &GPU_CPU_BACKEND)
        options.vector_memory_bytes = config_machine_memory_bytes("") / 4;
    options.sampler = daemon->sampler =
        gpu_sampler_create(&daemon->inventory, (int64_t)settings->sample_interval_ms * NS_PER_MS);
    if (daemon->sampler)
        daemon->engine = gpu_engine_create(&options);
    size_t connections = server_dispatcher_afford_connections(settings);
    if (daemon->engine)
        context->service = api_service_create(
            &(struct api_service_options){API_ROUTES, daemon->engine, settings->max_body_bytes,
                                          cores, size_divide_up(connections, 2)});
    if (context->service && !(open_shared_folder(daemon) && open_data_folder(context, cores)))
        return false;
    context->linger = server_linger_create();
    if (context->service && context->linger)
        daemon->dispatcher = server_dispatcher_create(context, connections, options.spin_ns);
    if (!daemon->dispatcher)
        server_log(CONFIG_LOG_ERROR, "Cannot start: the system refused a thread, a descriptor or "
                                     "memory. Raise its limits, or lower --threads.");
    return daemon->dispatcher != NULL;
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
    server_systemd_tell_ready(daemon->restart_state->listener.url, place);
    const struct server_listener *listener = &daemon->restart_state->listener;
    bool is_unix = listener->unix_path[0] != '\0';
    server_log(CONFIG_LOG_INFO,
               "Listening on %s with jobs on %s.%s Try: curl %s%s%s%s/vecadd -d "
               "'{\"a\":[1,2,3],\"b\":[0.1,0.2,0.3]}'",
               listener->url, place, is_unix ? "" : " Open it in a browser for the dashboard.",
               daemon->context.settings->token[0] ? "-H \"Authorization: Bearer $TOKEN\" " : "",
               is_unix ? "--unix-socket " : "", listener->unix_path,
               is_unix ? " localhost" : listener->url);
}

static bool is_signalled(int signal_fd, int wait_ms)
{
    return poll(&(struct pollfd){signal_fd, POLLIN, 0}, 1, wait_ms) > 0;
}

static void watch_data(const struct api_service *service)
{
    gpu_catalog_expire(service->engine->catalog, clock_now_ns());
    gpu_catalog_expire(service->engine->tables, clock_now_ns());
    if (service->data)
        api_room_watch(service->data);
}

/* Until a signal, a fatal error or `end_ns`. A `signal_fd` of -1 is not watched. */
static void accept_and_watch(struct daemon *daemon, int signal_fd, int64_t end_ns)
{
    struct pollfd watched[] = {{signal_fd, POLLIN, 0},
                               {daemon->restart_state->listener.fd, POLLIN, 0}};
    int64_t next_watch_ns = 0;
    while (!watched[0].revents && !gpu_engine_fatal_error(daemon->engine) &&
           clock_now_ns() < end_ns) {
        if (watched[1].revents && !server_dispatcher_accept(daemon->dispatcher, watched[1].fd))
            is_signalled(signal_fd, ACCEPT_PAUSE_MS);
        if (clock_now_ns() >= next_watch_ns) {
            next_watch_ns = clock_now_ns() + WATCH_MS * NS_PER_MS;
            api_health_watch(daemon->context.service);
            gpu_engine_rescue(daemon->engine);
            watch_data(daemon->context.service);
            server_dispatcher_trim_memory(daemon->dispatcher);
            if (!api_health_needs_restart(daemon->context.service))
                server_systemd_tell_healthy();
        }
        poll(watched, COUNT_OF(watched), WATCH_MS);
    }
}

static void drain(struct daemon *daemon, int grace_ms)
{
    atomic_store(&daemon->context.service->stopping, true);
    int64_t grace_ends_ns = clock_now_ns() + grace_ms * NS_PER_MS;
    server_dispatcher_drain(daemon->dispatcher, grace_ends_ns);
    server_linger_destroy(daemon->context.linger, grace_ends_ns);
    daemon->context.linger = NULL;
}

/* Returns the exit status, unless a new process image takes over. */
static int recover(struct daemon *daemon, int signal_fd, char *const *arguments)
{
    const char *cause = gpu_engine_fatal_error(daemon->engine);
    bool may_restart = server_restart_is_allowed(daemon->restart_state);
    if (may_restart)
        server_log(CONFIG_LOG_ERROR,
                   "%s Restarting, since only a new process can use the GPU again. %s", cause,
                   daemon->context.service->data ? "Only temporary data is lost."
                                                 : "Resident vectors are lost.");
    else
        server_log(CONFIG_LOG_ERROR,
                   "%s Giving up, after %d restarts in %d minutes. gpuserve doctor tests the GPU.",
                   cause, SERVER_MAX_RESTARTS, SERVER_RESTART_WINDOW_MINUTES);
    drain(daemon, RESTART_GRACE_MS);
    server_signals_defer();
    if (is_signalled(signal_fd, 0))
        return EXIT_SUCCESS;
    if (may_restart) {
        server_restart(daemon->restart_state, arguments);
        server_log(CONFIG_LOG_ERROR, "Cannot restart: %s.", strerror(errno));
    }
    return EXIT_FAILURE;
}

/* Gives a load balancer time to see /readyz fail, so that no job arrives too late. */
static void wait_out_stop_delay(struct daemon *daemon)
{
    size_t delay_ms = daemon->context.settings->stop_delay_ms;
    atomic_store(&daemon->context.service->leaving, true);
    server_systemd_tell_stopping(delay_ms + LONGEST_STOP_MS);
    if (delay_ms)
        server_log(CONFIG_LOG_INFO, "No longer ready, but taking jobs for the stop-delay of %g s.",
                   (double)delay_ms / 1000);
    accept_and_watch(daemon, -1, clock_now_ns() + (int64_t)delay_ms * NS_PER_MS);
}

static int run(struct daemon *daemon, int signal_fd, char *const *arguments)
{
    announce(daemon);
    server_signals_allow();
    accept_and_watch(daemon, signal_fd, INT64_MAX);
    if (!is_signalled(signal_fd, 0))
        return recover(daemon, signal_fd, arguments);
    wait_out_stop_delay(daemon);
    server_listener_fini(&daemon->restart_state->listener);
    atomic_store(&daemon->context.service->stopping, true);
    server_log(CONFIG_LOG_INFO, "Stopping once the jobs in flight are answered.");
    drain(daemon, STOP_GRACE_MS);
    return EXIT_SUCCESS;
}

/* The background threads and the workers go before the loops, whose mailboxes they post to. */
static void destroy(struct daemon *daemon)
{
    server_listener_fini(&daemon->restart_state->listener);
    if (daemon->context.service)
        api_data_close(daemon->context.service->data);
    api_service_destroy(daemon->context.service);
    gpu_engine_destroy(daemon->engine);
    server_dispatcher_destroy(daemon->dispatcher);
    server_signals_guard(NULL);
    api_shared_folder_destroy(daemon->shared);
    server_linger_destroy(daemon->context.linger, 0);
    gpu_sampler_destroy(daemon->sampler);
    gpu_inventory_fini(&daemon->inventory);
}

int server_serve(struct server_restart_state *restart_state, char *const *arguments)
{
    int signal_fd = server_signals_init();
    if (signal_fd < 0) {
        server_log(CONFIG_LOG_ERROR, "Cannot start: %s.", strerror(errno));
        return EXIT_FAILURE;
    }
    base_trace_init();
    struct daemon daemon = {restart_state, .context.settings = &restart_state->settings};
    server_signals_exit_after(restart_state->restarted_ns[0] ? RESTART_SECONDS : 0, EXIT_FAILURE);
    bool started = start(&daemon);
    server_signals_exit_after(0, EXIT_FAILURE);
    int status = started ? run(&daemon, signal_fd, arguments) : EXIT_FAILURE;
    /* Nobody waits for that work, and cleaning up would. */
    if (daemon.context.has_orphans) {
        server_listener_fini(&restart_state->listener);
        base_log_output_flush();
        _exit(status);
    }
    server_signals_exit_after(CLEAN_UP_SECONDS, status);
    destroy(&daemon);
    return status;
}
