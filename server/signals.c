#include "server/signals.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "gpu/memory/mappings.h"

static int stop_fd = -1;
static volatile sig_atomic_t exit_status;
static _Atomic(struct gpu_mappings *) guarded_mappings;
static struct sigaction earlier_bus_action;

static void mask_stop_signals(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(how, &signals, NULL);
}

/* Not the default action, which the first process of a container is spared. */
static void on_second_signal(int number)
{
    _exit(128 + number);
}

static void on_stop_signal(int number)
{
    (void)number;
    signal(SIGINT, on_second_signal);
    signal(SIGTERM, on_second_signal);
    eventfd_write(stop_fd, 1);
}

/* A handler, not signalfd: a profiler's threads start before main, and do not block the signals. */
int server_signals_init(void)
{
    mask_stop_signals(SIG_BLOCK);
    stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    const struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    return stop_fd;
}

void server_signals_allow(void)
{
    mask_stop_signals(SIG_UNBLOCK);
}

void server_signals_defer(void)
{
    mask_stop_signals(SIG_BLOCK);
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    struct gpu_mappings *mappings = guarded_mappings;
    if (info->si_code <= 0 || !mappings || !gpu_mappings_recover(mappings, info->si_addr)) {
        sigaction(number, &earlier_bus_action, NULL);
        /* A fault comes again by itself, but a signal that was sent does not. */
        if (info->si_code <= 0)
            raise(number);
    }
    errno = saved_errno;
}

void server_signals_guard(struct gpu_mappings *mappings)
{
    guarded_mappings = mappings;
    if (mappings)
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  &earlier_bus_action);
}

static void on_alarm(int number)
{
    (void)number;
    _exit(exit_status);
}

void server_signals_exit_after(unsigned seconds, int status)
{
    exit_status = status;
    signal(SIGALRM, on_alarm);
    alarm(seconds);
}
