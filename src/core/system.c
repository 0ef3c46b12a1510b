#include "core/system.h"

#include "core/error.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int quota_cores; /* 0: no quota */
static int64_t memory_bytes;

/* Number `field` of a cgroup file's first line, or 0 if there is none ("max", no such file). */
static int64_t cgroup_number(const char *path, int field)
{
    char line[64] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    int64_t number = 0;
    for (int i = 0; rest && i <= field; i++)
        number = strtoll(rest, &rest, 10);
    return number > 0 ? number : 0;
}

static void read_limits(void)
{
    int64_t quota = cgroup_number("/sys/fs/cgroup/cpu.max", 0);
    int64_t period = cgroup_number("/sys/fs/cgroup/cpu.max", 1);
    if (!quota) {
        quota = cgroup_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0);
        period = cgroup_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0);
    }
    if (quota && period)
        quota_cores = (int)((quota + period - 1) / period);

    memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    int64_t limit = cgroup_number("/sys/fs/cgroup/memory.max", 0);
    if (!limit)
        limit = cgroup_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", 0);
    if (limit && limit < memory_bytes)
        memory_bytes = limit;
}

static pthread_once_t limits_once = PTHREAD_ONCE_INIT;

int vw_core_count(void)
{
    pthread_once(&limits_once, read_limits);
    /* Asked each time: a forked worker often narrows its affinity. */
    cpu_set_t allowed;
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                    ? CPU_COUNT(&allowed)
                    : (int)sysconf(_SC_NPROCESSORS_ONLN);
    if (quota_cores && quota_cores < cores)
        cores = quota_cores;
    return cores > 0 ? cores : 1;
}

int64_t vw_memory_size(void)
{
    pthread_once(&limits_once, read_limits);
    return memory_bytes;
}

void *vw_alloc(int64_t bytes)
{
    enum { HUGE_PAGE = 2 << 20 };
    /* Overcommit would grant more than there is, and the kernel would kill us for using it. */
    if (bytes < 0 || bytes > vw_memory_size())
        return NULL;
    const int huge = bytes >= 2 * HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : VW_CACHE_LINE, bytes ? (size_t)bytes : 1) != 0)
        return NULL;
    if (huge) /* halves the cost of the first touch */
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    return memory;
}

vw_status vw_reserve(vw_reusable *memory, int64_t bytes, vw_error *err)
{
    if (bytes <= memory->bytes)
        return VW_OK;
    free(memory->data);
    memory->data = vw_alloc(bytes);
    memory->bytes = memory->data ? bytes : 0;
    if (!memory->data)
        return vw_fail(err, VW_ENOMEM,
                       "%s of working memory cannot be had; set a lower cap on memory",
                       vw_bytes_text((double)bytes).text);
    return VW_OK;
}

double vw_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

vw_short_text vw_bytes_text(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit < 6; unit++)
        bytes /= 1024;
    vw_short_text result;
    snprintf(result.text, sizeof result.text, "%.4g %s", bytes, units[unit]);
    return result;
}
