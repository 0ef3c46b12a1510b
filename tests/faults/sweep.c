#include "sweep.h"

#include <dirent.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static int64_t count_all_held(void)
{
    vw_device_release_memory();
    int64_t count = count_held();
    DIR *descriptors = opendir("/proc/self/fd");
    while (descriptors && readdir(descriptors))
        count++;
    if (descriptors)
        closedir(descriptors);
    return count;
}

/* Returns the place where the shortage struck. */
static uint64_t attempt_under(const sweep *job, const shortage *lack, int *failures)
{
    vw_error err = {0};
    shortage_begin(lack);
    const vw_status status = job->attempt(job->context, &err);
    const uint64_t place = shortage_end();
    const vw_status allowed = !place ? VW_OK : job->failure ? job->failure : VW_ENOMEM;
    if (status != VW_OK && (status != allowed || err.status != status || !*err.message))
        fail_msg("%s, %s request %" PRId64 ": status %d, \"%s\"", job->name,
                 place ? "refusing" : "not refusing", lack->request, status, err.message);
    if (count_stray_copies())
        fail_msg("%s leaves a copy running after \"%s\"", job->name, err.message);
    if (job->inspect)
        job->inspect(job->context, status);
    *failures += status != VW_OK;
    return place;
}

/* What is held may grow as a cache fills, but only a leak does so every time. */
static uint64_t try_shortage(const sweep *job, shortage lack, int *failures)
{
    enum { TRIES = 4 };
    for (int try = 0; try < TRIES; try++) {
        const int64_t before = count_all_held();
        const uint64_t place = attempt_under(job, &lack, failures);
        lack.place = lack.place ? lack.place : place;
        if (place && !job->stays_cold)
            attempt_under(job, &(shortage){0}, failures);
        if (count_all_held() <= before || (!lack.place && !lack.request))
            return lack.place;
    }
    fail_msg("%s leaks when request %" PRId64 " is refused", job->name, lack.request);
    return 0;
}

int run_sweep(const sweep *job)
{
    int failures = 0;
    shortage lack = {.of = job->of};
    do {
        lack = (shortage){job->of, job->new_places_only ? 0 : lack.request + 1, .lasts = true};
        lack.place = try_shortage(job, lack, &failures);
        lack.lasts = false;
    } while (lack.place && try_shortage(job, lack, &failures));
    return failures;
}
