/* The default count of threads. Both libraries have a pool, but only libvoxwarp has this file, so
 * that they share one setting. */
#include "core/error.h"
#include "core/pool.h"
#include "core/system.h"

#include <voxwarp/threads.h>

#include <stdatomic.h>
#include <stdlib.h>

static atomic_int chosen_threads;

/* The count that `text` starts with, or 0 if there is none. `separator` may follow it. */
static int parse_count(const char *text, char separator)
{
    char *end;
    const long count = strtol(text, &end, 10);
    return count >= 1 && count <= VW_MAX_THREADS && (!*end || *end == separator) ? (int)count : 0;
}

static int threads_of_system(void)
{
    const char *text = getenv("OMP_NUM_THREADS");
    const int of_openmp = text ? parse_count(text, ',') : 0;
    const int threads = of_openmp ? of_openmp : vw_core_count();
    return threads < VW_MAX_THREADS ? threads : VW_MAX_THREADS;
}

vw_status vw_get_num_threads(int *threads, vw_error *err)
{
    if (!threads)
        return vw_fail(err, VW_EINVAL, "threads is NULL");
    *threads = chosen_threads;
    if (*threads)
        return VW_OK;
    const char *text = getenv("VOXWARP_THREADS");
    *threads = text && *text ? parse_count(text, '\0') : threads_of_system();
    if (!*threads)
        return vw_fail(err, VW_EINVAL, "VOXWARP_THREADS is '%s'; it must be a number from 1 to %d",
                       text, VW_MAX_THREADS);
    return VW_OK;
}

vw_status vw_set_num_threads(int threads, vw_error *err)
{
    if (threads < 0 || threads > VW_MAX_THREADS)
        return vw_fail(err, VW_EINVAL, "%d threads were asked for; the range is 1 to %d", threads,
                       VW_MAX_THREADS);
    chosen_threads = threads;
    return VW_OK;
}
