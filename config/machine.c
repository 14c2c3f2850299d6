#include "config/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reads "AMOUNT" or "AMOUNT PERIOD", as their ratio. No file, "max" and -1 all mean no limit. */
static double read_limit(const char *root, const char *group, const char *name)
{
    char path[2 * PATH_MAX];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/sys/fs/cgroup%s/%s", root, group, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return INFINITY;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    if (!rest)
        return INFINITY;
    double amount = strtod(line, &rest);
    double period = strtod(rest, NULL);
    if (amount <= 0)
        return INFINITY;
    return period > 0 ? amount / period : amount;
}

/* In cgroup v2, the tightest limit from this process's group up to the root. */
static double read_inherited_limit(const char *root, const char *name)
{
    char line[PATH_MAX];
    char group[PATH_MAX] = "";
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, "0::", 3) == 0)
            snprintf(group, sizeof group, "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
    }
    if (file)
        fclose(file);

    double limit = read_limit(root, group, name);
    for (char *slash; (slash = strrchr(group, '/'));) {
        *slash = '\0';
        limit = fmin(limit, read_limit(root, group, name));
    }
    return limit;
}

size_t config_machine_cores(const char *root)
{
    cpu_set_t allowed;
    double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                       ? CPU_COUNT(&allowed)
                       : (double)sysconf(_SC_NPROCESSORS_ONLN);
    /* With no such files the ratio is NaN, which fmin passes over. */
    double v1_quota = read_limit(root, "/cpu", "cpu.cfs_quota_us") /
                      read_limit(root, "/cpu", "cpu.cfs_period_us");
    return (size_t)fmax(1,
                        ceil(fmin(cores, fmin(v1_quota, read_inherited_limit(root, "cpu.max")))));
}

size_t config_machine_memory_bytes(const char *root)
{
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double v1_limit = read_limit(root, "/memory", "memory.limit_in_bytes");
    return (size_t)fmin(installed, fmin(v1_limit, read_inherited_limit(root, "memory.max")));
}
