#include "server/restart.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "gpu/base/text.h"

#define LEGACY_VARIABLE "_GPUSERVE_LEGACY_FD"

bool server_restart_inherit(struct server_legacy *legacy)
{
    const char *number = getenv(LEGACY_VARIABLE);
    if (!number)
        return false;
    int fd = (int)strtol(number, NULL, 10);
    bool inherited = pread(fd, legacy, sizeof *legacy, 0) == sizeof *legacy;
    if (inherited) {
        close(fd);
        prctl(PR_SET_NAME, legacy->process_name);
    }
    return inherited;
}

bool server_restart_is_allowed(const struct server_legacy *legacy)
{
    int64_t oldest_ns = legacy->restarted_ns[SERVER_MAX_RESTARTS - 1];
    return !oldest_ns ||
           clock_now_ns() - oldest_ns > NS_PER_SECOND * 60 * SERVER_RESTART_WINDOW_MINUTES;
}

/* A descriptor that the driver left open would keep the broken context alive. */
static void keep_only(int listen_fd, int legacy_fd)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO)
            fcntl(fd, F_SETFD, fd == listen_fd || fd == legacy_fd ? 0 : FD_CLOEXEC);
    }
    if (folder)
        closedir(folder);
}

void server_restart(struct server_legacy *legacy, char *const *arguments)
{
    memmove(legacy->restarted_ns + 1, legacy->restarted_ns,
            (SERVER_MAX_RESTARTS - 1) * sizeof legacy->restarted_ns[0]);
    legacy->restarted_ns[0] = clock_now_ns();
    prctl(PR_GET_NAME, legacy->process_name);
    int fd = memfd_create("gpuserve-legacy", 0);
    char number[16];
    TEXT_SET(number, "%d", fd);
    if (fd < 0 || write(fd, legacy, sizeof *legacy) != sizeof *legacy ||
        setenv(LEGACY_VARIABLE, number, true) != 0)
        return;
    keep_only(legacy->listener.fd, fd);
    /* This very binary, even if an upgrade has replaced its file. */
    execv("/proc/self/exe", arguments);
}
