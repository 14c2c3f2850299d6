#include "config/machine.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/unit/suites.h"

static char root[] = "/tmp/gpuserve-machine-XXXXXX";

static void make_root(void)
{
    ck_assert_ptr_nonnull(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *content)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    fputs(content, file);
    fclose(file);
}

START_TEST(a_parent_cgroup_limits_its_child)
{
    put("proc/self/cgroup", "0::/pod/app\n");
    put("sys/fs/cgroup/pod/app/memory.max", "max\n");
    put("sys/fs/cgroup/pod/memory.max", "1048576\n");
    put("sys/fs/cgroup/pod/app/cpu.max", "50000 100000\n");
    ck_assert_uint_eq(config_machine_memory_bytes(root), MIB);
    ck_assert_uint_eq(config_machine_cores(root), 1);
}
END_TEST

START_TEST(cgroup_v1_limits_count)
{
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "2097152\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    ck_assert_uint_eq(config_machine_memory_bytes(root), 2 * MIB);
    ck_assert_uint_eq(config_machine_cores(root), 1);
}
END_TEST

START_TEST(no_limit_leaves_the_whole_machine)
{
    size_t cores = config_machine_cores(root);
    size_t memory_bytes = config_machine_memory_bytes(root);
    ck_assert_uint_gt(memory_bytes, 64 * MIB);
    put("sys/fs/cgroup/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    ck_assert_uint_eq(config_machine_cores(root), cores);
    ck_assert_uint_eq(config_machine_memory_bytes(root), memory_bytes);
}
END_TEST

void add_machine_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, make_root, remove_root);
    tcase_add_test(tests, a_parent_cgroup_limits_its_child);
    tcase_add_test(tests, cgroup_v1_limits_count);
    tcase_add_test(tests, no_limit_leaves_the_whole_machine);
}
