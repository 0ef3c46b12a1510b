#include "core/system.h"

#include "core/error.h"
#include "core/view.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static vw_allowance limits;
static struct rlimit address_space, private_memory;

/* Number `field` of a file's first line, or 0 if there is none ("max", no such file). */
static int64_t number_in(const char *folder, const char *name, int field)
{
    char path[PATH_MAX + 32], line[128] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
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

/* A cgroup has the files of version 2 or those of version 1. */
static void obey_cgroup(const char *folder, vw_allowance *allowed)
{
    const int64_t quota =
        number_in(folder, "cpu.max", 0) + number_in(folder, "cpu.cfs_quota_us", 0);
    const int64_t period =
        number_in(folder, "cpu.max", 1) + number_in(folder, "cpu.cfs_period_us", 0);
    if (quota && period && (quota - 1) / period + 1 < allowed->cores)
        allowed->cores = (int)((quota - 1) / period + 1);
    /* Above memory.high a process lives on, but is slowed to a crawl. */
    static const char *const memory_limits[] = {"memory.max", "memory.high",
                                                "memory.limit_in_bytes"};
    for (int i = 0; i < VW_COUNT(memory_limits); i++) {
        const int64_t bytes = number_in(folder, memory_limits[i], 0);
        if (bytes && bytes < allowed->bytes)
            allowed->bytes = bytes;
    }
}

/* Each line is "number:controllers:path". A batch system limits a cgroup above the job's own, and a
 * container sees its own as the root. */
vw_allowance vw_cgroup_allowance(const char *membership, const char *root)
{
    vw_allowance allowed = {INT_MAX, INT64_MAX};
    char line[PATH_MAX / 2], folder[PATH_MAX];
    FILE *file = fopen(membership, "re");
    if (!file)
        return allowed;
    while (fgets(line, sizeof line, file)) {
        const char *controllers = strchr(line, ':'), *path = strstr(line, ":/");
        if (!path)
            continue;
        const int named = (int)(path - controllers) - 1;
        const int top = snprintf(folder, sizeof folder, "%s/%.*s", root, named, controllers + 1);
        snprintf(folder + top, sizeof folder - top, "%.*s/", (int)strcspn(path + 1, "\n"),
                 path + 1);
        for (char *slash; (slash = strrchr(folder + top, '/'));) {
            *slash = '\0';
            obey_cgroup(folder, &allowed);
        }
    }
    fclose(file);
    return allowed;
}

static void read_limits(void)
{
    limits = vw_cgroup_allowance("/proc/self/cgroup", "/sys/fs/cgroup");
    const int64_t physical = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    limits.bytes = physical < limits.bytes ? physical : limits.bytes;
    getrlimit(RLIMIT_AS, &address_space);
    getrlimit(RLIMIT_DATA, &private_memory);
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
    if (limits.cores < cores)
        cores = limits.cores;
    return cores > 0 ? cores : 1;
}

int64_t vw_memory_size(void)
{
    pthread_once(&limits_once, read_limits);
    return limits.bytes;
}

/* `field` is that of /proc/self/statm which counts against the limit. */
static int64_t room_under(const struct rlimit *limit, int field)
{
    if (limit->rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit->rlim_cur -
           number_in("/proc/self", "statm", field) * sysconf(_SC_PAGESIZE);
}

int64_t vw_memory_within_reach(void)
{
    const int64_t size = vw_memory_size();
    const int64_t room = vw_min(room_under(&address_space, 0), room_under(&private_memory, 5));
    return vw_min(vw_max(room, 2), size);
}

int64_t vw_resident_bytes(void)
{
    return number_in("/proc/self", "statm", 1) * sysconf(_SC_PAGESIZE);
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
