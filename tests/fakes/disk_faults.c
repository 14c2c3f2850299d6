/* Preloaded, it logs the calls on files under DISK_FAULTS_FOLDER, and plants faults in them.
 *
 * DISK_FAULTS_LOG gets a line for each: the thread, the kind of call, errno, what was planted, the
 * path within the folder and a second path, with tabs between. Each HTTP reply gets a line too.
 *
 * DISK_FAULTS_PLAN names a file that may change at any time: "SERIAL ACTION KINDS FIRST LAST
 * ERRNO". Calls of those kinds are counted from 1 for each SERIAL, and those from FIRST to LAST get
 * the ACTION: fail, kill, shorten (a write, to half), or hold, which lasts until the file is gone.
 */
#undef _FORTIFY_SOURCE /* which would define some of these functions inline */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

struct call {
    const char *kind;
    const char *planted;
    bool is_watched;
    int error;
    char path[PATH_MAX];
    char second_path[PATH_MAX];
};

/* Held for the whole of a call, so that the log has the calls in the order of their effects. */
static atomic_flag busy = ATOMIC_FLAG_INIT;

static void lock(void)
{
    while (atomic_flag_test_and_set(&busy))
        sched_yield();
}

static void unlock(void)
{
    atomic_flag_clear(&busy);
}

/* With no `name`, it finds `fd` itself. */
static bool find_in_folder(int fd, const char *name, char path[PATH_MAX])
{
    const char *folder = getenv("DISK_FAULTS_FOLDER");
    char link[32];
    char whole[PATH_MAX] = "";
    if (!name || name[0] != '/') {
        snprintf(link, sizeof link, fd == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", fd);
        syscall(SYS_readlinkat, AT_FDCWD, link, whole, sizeof whole - 1);
    }
    size_t length = strlen(whole);
    if (name)
        snprintf(whole + length, sizeof whole - length, "%s%s", length ? "/" : "", name);
    if (!folder || strncmp(whole, folder, strlen(folder)) != 0)
        return false;
    const char *rest = whole + strlen(folder);
    snprintf(path, PATH_MAX, ".%s", rest);
    return *rest == '/' || !*rest;
}

static void log_call(const struct call *call)
{
    char thread[16] = "";
    char line[3 * PATH_MAX];
    prctl(PR_GET_NAME, thread);
    int length = snprintf(line, sizeof line, "%s\t%s\t%d\t%s\t%s\t%s\n", thread, call->kind,
                          call->error, call->planted, call->path, call->second_path);
    long fd = syscall(SYS_openat, AT_FDCWD, getenv("DISK_FAULTS_LOG"),
                      O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    syscall(SYS_write, fd, line, length);
    syscall(SYS_close, fd);
}

static long next_number(char **text)
{
    return strtol(strsep(text, " "), NULL, 10);
}

/* What the plan has in store for this call, or "". */
static const char *consult_plan(struct call *call)
{
    static const char *const ACTIONS[] = {"fail", "kill", "shorten", "hold"};
    static long serial, count;
    char plan[512] = "";
    long fd = syscall(SYS_openat, AT_FDCWD, getenv("DISK_FAULTS_PLAN"), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return "";
    syscall(SYS_read, fd, plan, sizeof plan - 1);
    syscall(SYS_close, fd);

    char *rest = plan;
    long new_serial = next_number(&rest);
    count = new_serial == serial ? count : 0;
    serial = new_serial;
    const char *action = strsep(&rest, " ");
    if (!strstr(strsep(&rest, " "), call->kind))
        return "";
    count++;
    if (count < next_number(&rest) || count > next_number(&rest))
        return "";
    call->error = (int)next_number(&rest);
    for (size_t index = 0; index < sizeof ACTIONS / sizeof ACTIONS[0]; index++) {
        if (strcmp(action, ACTIONS[index]) == 0)
            return ACTIONS[index];
    }
    abort();
}

static bool is_planted(const struct call *call, const char *action)
{
    return strcmp(call->planted, action) == 0;
}

static void hold(const struct call *call)
{
    struct call waiting = *call;
    waiting.kind = "waiting";
    log_call(&waiting);
    unlock();
    while (syscall(SYS_faccessat, AT_FDCWD, getenv("DISK_FAULTS_PLAN"), F_OK) == 0)
        usleep(1000);
    lock();
}

/* False if the call is to fail. */
static bool begin(struct call *call, int fd, const char *name)
{
    int caller_errno = errno;
    call->planted = "";
    call->is_watched = find_in_folder(fd, name, call->path);
    if (call->is_watched) {
        lock();
        call->planted = consult_plan(call);
    }
    if (is_planted(call, "hold"))
        hold(call);
    if (is_planted(call, "kill")) {
        call->error = EINTR;
        log_call(call);
        kill(getpid(), SIGKILL);
    }
    errno = is_planted(call, "fail") ? call->error : caller_errno;
    return !is_planted(call, "fail");
}

static void end(struct call *call, bool has_failed)
{
    if (!call->is_watched)
        return;
    int caller_errno = errno;
    call->error = has_failed ? errno : 0;
    log_call(call);
    unlock();
    errno = caller_errno;
}

#define REAL(function) ((__typeof__(&function))dlsym(RTLD_NEXT, #function))

#define WATCH(type, function, parameters, arguments, its_kind, fd, name, preparation)              \
    type function parameters;                                                                      \
    type function parameters                                                                       \
    {                                                                                              \
        struct call call = {.kind = its_kind};                                                     \
        __typeof__(&function) real = REAL(function);                                               \
        bool goes_on = begin(&call, fd, name);                                                     \
        preparation;                                                                               \
        type result = goes_on ? real arguments : -1;                                               \
        end(&call, result < 0);                                                                    \
        return result;                                                                             \
    }

#define ON_FD(type, function, parameters, arguments, kind)                                         \
    WATCH(type, function, parameters, arguments, kind, fd, NULL, )
#define ON_NAME(function, parameters, arguments, kind, fd)                                         \
    WATCH(int, function, parameters, arguments, kind, fd, name, )
#define WRITE(function, parameters, arguments)                                                     \
    WATCH(ssize_t, function, parameters, arguments, "write", fd, NULL,                             \
          bytes -= is_planted(&call, "shorten") ? bytes / 2 : 0)
#define ON_TWO_NAMES(function, parameters, arguments, kind)                                        \
    WATCH(int, function, parameters, arguments, kind, fd, name,                                    \
          find_in_folder(to_fd, to_name, call.second_path))
#define OPEN_KIND (flags & O_TRUNC ? "truncate" : flags & O_CREAT ? "create" : "open")
#define OPEN(function, parameters, arguments, fd)                                                  \
    WATCH(int, function, parameters, arguments, OPEN_KIND, fd, name, va_list more;                 \
          va_start(more, flags);                                                                   \
          mode_t mode =                                                                            \
              flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, mode_t) : 0;      \
          va_end(more))

/* With _FORTIFY_SOURCE, programs call the names that start with underscores. */
// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
// clang-format off
OPEN(open, (const char *name, int flags, ...), (name, flags, mode), AT_FDCWD)
OPEN(openat, (int fd, const char *name, int flags, ...), (fd, name, flags, mode), fd)
ON_NAME(__openat_2, (int fd, const char *name, int flags), (fd, name, flags), "open", fd)
ON_NAME(mkdir, (const char *name, mode_t mode), (name, mode), "mkdir", AT_FDCWD)
ON_NAME(mkdirat, (int fd, const char *name, mode_t mode), (fd, name, mode), "mkdir", fd)
ON_NAME(unlinkat, (int fd, const char *name, int flags), (fd, name, flags), "remove", fd)
ON_NAME(fstatat, (int fd, const char *name, struct stat *status, int flags),
        (fd, name, status, flags), "stat", fd)
ON_NAME(faccessat, (int fd, const char *name, int mode, int flags), (fd, name, mode, flags),
        mode & W_OK ? "probe" : "stat", fd)
ON_TWO_NAMES(renameat, (int fd, const char *name, int to_fd, const char *to_name),
             (fd, name, to_fd, to_name), "rename")
ON_TWO_NAMES(linkat, (int fd, const char *name, int to_fd, const char *to_name, int flags),
             (fd, name, to_fd, to_name, flags), "link")
WRITE(write, (int fd, const void *data, size_t bytes), (fd, data, bytes))
WRITE(pwrite, (int fd, const void *data, size_t bytes, off_t offset), (fd, data, bytes, offset))
ON_FD(int, sync_file_range, (int fd, off_t offset, off_t bytes, unsigned flags),
      (fd, offset, bytes, flags), "flush")
ON_FD(int, fsync, (int fd), (fd), "sync")
ON_FD(int, fstat, (int fd, struct stat *status), (fd, status), "stat")
ON_FD(int, fstatvfs, (int fd, struct statvfs *status), (fd, status), "stat")
ON_FD(int, close, (int fd), (fd), "close")
ON_FD(ssize_t, read, (int fd, void *data, size_t bytes), (fd, data, bytes), "read")
ON_FD(ssize_t, pread, (int fd, void *data, size_t bytes, off_t offset), (fd, data, bytes, offset),
      "read")
ON_FD(ssize_t, __pread_chk, (int fd, void *data, size_t bytes, off_t offset, size_t capacity),
      (fd, data, bytes, offset, capacity), "read")
// clang-format on

/* Before it is sent, so that whatever the log has after it came too late for the client. */
static void log_reply(const char *data, size_t bytes)
{
    static const char START[] = "HTTP/1.1 ";
    if (bytes <= strlen(START) || memcmp(data, START, strlen(START)) != 0 ||
        data[strlen(START)] == '1')
        return;
    lock();
    log_call(&(struct call){.kind = "reply", .planted = ""});
    unlock();
}

#define SEND(function, parameters, arguments, data, bytes)                                         \
    ssize_t function parameters                                                                    \
    {                                                                                              \
        log_reply(data, bytes);                                                                    \
        return REAL(function) arguments;                                                           \
    }

// clang-format off
SEND(send, (int fd, const void *data, size_t bytes, int flags), (fd, data, bytes, flags), data, bytes)
SEND(sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags),
     message->msg_iov->iov_base, message->msg_iov->iov_len)
// clang-format on
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
