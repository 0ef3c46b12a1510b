/* The limits that a container or a batch system sets, read from a made-up tree of cgroups. */
#include "core/system.h"
#include "support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char root[32];

static int enter_new_folder(void **state)
{
    (void)state;
    strcpy(root, "/tmp/voxwarp-XXXXXX");
    return !mkdtemp(root) || chdir(root);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH);
}

static void put(const char *path, const char *text)
{
    char folder[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void assert_allowed(const char *membership, int cores, int64_t bytes)
{
    put("membership", membership);
    const vw_allowance allowed = vw_cgroup_allowance("membership", root);
    assert_int_equal(allowed.cores, cores);
    assert_int_equal(allowed.bytes, bytes);
}

static void the_tightest_limit_above_the_process_counts(void **state)
{
    (void)state;
    put("jobs/memory.max", "9000\n");
    put("jobs/7/memory.max", "5000\n");
    put("jobs/7/cpu.max", "250000 100000\n");
    put("jobs/7/step/memory.max", "max\n");
    put("jobs/7/step/cpu.max", "max 100000\n");
    put("jobs/8/memory.max", "10\n");
    assert_allowed("0::/jobs/7/step\n", 3, 5000);
    assert_allowed("0::/\n", INT_MAX, INT64_MAX);
    put("memory.max", "700\n");
    put("jobs/memory.high", "600\n");
    assert_allowed("0::/jobs/7\n", 3, 600);
    assert_allowed("0::/\n", INT_MAX, 700);
}

static void version_1_has_a_tree_for_each_controller(void **state)
{
    (void)state;
    put("memory/memory.limit_in_bytes", "4096\n");
    put("cpu,cpuacct/batch/cpu.cfs_quota_us", "200000\n");
    put("cpu,cpuacct/batch/cpu.cfs_period_us", "100000\n");
    put("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    put("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    assert_allowed("5:memory:/not/in/the/container\n3:cpu,cpuacct:/batch\n", 2, 4096);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_tightest_limit_above_the_process_counts,
                                        enter_new_folder, remove_folder),
        cmocka_unit_test_setup_teardown(version_1_has_a_tree_for_each_controller, enter_new_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
