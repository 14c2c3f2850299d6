#include "server/signals.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

static int stop_fd = -1;
static volatile sig_atomic_t exit_status;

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
