/* Working without the GIL, and still answering Ctrl-C. */
#include "native.h"

#include <time.h>

/* Taking the GIL can mean waiting for another thread, so it is not done often. */
static const double seconds_between_looks = 0.05;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

unlocked unlock(void)
{
    return (unlocked){PyEval_SaveThread(), now() + seconds_between_looks};
}

void relock(unlocked *work)
{
    PyEval_RestoreThread(work->thread);
}

bool watch_for_signals(void *work, double done)
{
    (void)done;
    unlocked *self = work;
    if (now() < self->next_look)
        return true;
    relock(self);
    const bool calm = PyErr_CheckSignals() == 0;
    *self = unlock();
    return calm;
}

void unlock_for_run(unlocked *work, vw_run_options *run)
{
    run->progress = watch_for_signals;
    run->progress_context = work;
    *work = unlock();
}

void relock_after_run(unlocked *work, vw_run_options *run)
{
    relock(work);
    run->progress = NULL;
    run->progress_context = NULL;
}
