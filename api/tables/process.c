#include "api/tables/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

#define SETTING_PREFIX "GPUSERVE_"
#define MAX_REPLY_BYTES (64 * MIB)

enum { LOOK_MS = 20, FIRST_FREE_FD = 5 };

struct process {
    struct api_exchange *exchange;
    pid_t id;
    int output_fd;
    size_t reply_bytes;
    bool has_ended; /* its output, that is */
};

/* Without the daemon's settings, one of which may be the token. The caller frees the array. */
static char **list_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = calloc(count + 1, sizeof *variables);
    for (size_t index = 0, kept = 0; variables && index < count; index++) {
        if (strncmp(environ[index], SETTING_PREFIX, strlen(SETTING_PREFIX)) != 0)
            variables[kept++] = environ[index];
    }
    return variables;
}

/* Each goes by way of a number above them all, so that none overwrites another. */
static int list_descriptors(posix_spawn_file_actions_t *actions, const int fds[API_IMPORTER_FILES],
                            int output_fd)
{
    const int sources[] = {fds[0], output_fd, fds[1], fds[2]};
    const int targets[] = {STDIN_FILENO, STDOUT_FILENO, 3, 4};
    int count = fds[2] < 0 ? 3 : 4;
    int spare = FIRST_FREE_FD;
    int failure = 0;
    for (int index = 0; index < count; index++)
        spare = sources[index] < spare ? spare : sources[index] + 1;
    for (int index = 0; index < count && !failure; index++)
        failure = posix_spawn_file_actions_adddup2(actions, sources[index], spare + index);
    for (int index = 0; index < count && !failure; index++)
        failure = posix_spawn_file_actions_adddup2(actions, spare + index, targets[index]);
    /* Its words would break the log's format. */
    if (!failure)
        failure =
            posix_spawn_file_actions_addopen(actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
#if __GLIBC_PREREQ(2, 34)
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(actions, targets[count - 1] + 1);
#endif
    return failure;
}

/* In a group of its own, so that Ctrl-C lets an upload finish. Returns an error number. */
static int start(struct process *process, char *const arguments[],
                 const int fds[API_IMPORTER_FILES])
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    sigset_t no_signals;
    sigemptyset(&no_signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &no_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    char **variables = list_environment();
    int failure = variables ? list_descriptors(&actions, fds, ends[1]) : ENOMEM;
    if (!failure)
        failure =
            posix_spawn(&process->id, arguments[0], &actions, &attributes, arguments, variables);
    free(variables);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(ends[1]);
    process->output_fd = ends[0];
    if (failure)
        close(ends[0]);
    return failure;
}

static bool is_cancelled(const struct process *process)
{
    return base_demand_read(&process->exchange->demand) == BASE_CANCELLED;
}

static size_t read_reply(void *out, size_t capacity, void *context)
{
    struct process *process = context;
    while (!is_cancelled(process) && process->reply_bytes < MAX_REPLY_BYTES) {
        if (poll(&(struct pollfd){process->output_fd, POLLIN, 0}, 1, LOOK_MS) <= 0)
            continue;
        ssize_t bytes = read(process->output_fd, out, capacity);
        process->has_ended = bytes == 0;
        process->reply_bytes += bytes > 0 ? (size_t)bytes : 0;
        return (size_t)bytes;
    }
    return (size_t)-1;
}

/* Returns its status, as waitpid gives it. */
static int finish(const struct process *process)
{
    if (!process->has_ended)
        kill(process->id, SIGKILL);
    int status = 0;
    while (waitpid(process->id, &status, 0) < 0 && errno == EINTR)
        continue;
    close(process->output_fd);
    return status;
}

static enum api_status fail_ended(const struct process *process, int status)
{
    struct api_exchange *exchange = process->exchange;
    if (api_check_wanted(&exchange->demand, &exchange->problem))
        return exchange->problem.status;
    char cause[96] = "gave a reply that makes no sense";
    if (process->has_ended && WIFSIGNALED(status))
        TEXT_SET(cause, "was ended by signal %d (%s)", WTERMSIG(status),
                 strsignal(WTERMSIG(status)));
    else if (process->has_ended && WEXITSTATUS(status))
        TEXT_SET(cause, "exited with status %d", WEXITSTATUS(status));
    exchange->service->table_workers.failed_importers++;
    return api_fail(&exchange->problem, API_IMPORTER_FAILED, NULL,
                    API_IMPORTER_NAME " %s, so nothing has changed. The host may be short of "
                                      "memory, the file damaged, or a library missing.",
                    cause);
}

enum api_status api_importer_process_run(struct api_exchange *exchange, const char *command,
                                         const json_t *request, const int fds[API_IMPORTER_FILES],
                                         json_t **reply)
{
    struct api_table_workers *workers = &exchange->service->table_workers;
    struct process process = {.exchange = exchange};
    char *text = json_dumps(request, JSON_COMPACT);
    int failure =
        text ? start(&process, (char *[]){workers->importer_path, (char *)command, text, NULL}, fds)
             : ENOMEM;
    free(text);
    *reply = NULL;
    if (failure) {
        workers->failed_importers++;
        return api_fail(&exchange->problem, API_IMPORTER_FAILED, NULL,
                        API_IMPORTER_NAME " could not be started: %s.", strerror(failure));
    }
    workers->running_importers++;
    *reply = json_load_callback(read_reply, &process, 0, NULL);
    int status = finish(&process);
    workers->running_importers--;
    if (*reply && process.has_ended && status == 0)
        return API_OK;
    json_decref(*reply);
    *reply = NULL;
    return fail_ended(&process, status);
}
