/* The thread pool. Callers may share it, and it starts afresh in the child of a fork. */
#ifndef VW_CORE_POOL_H
#define VW_CORE_POOL_H

#include <voxwarp/voxwarp.h>

enum { VW_MAX_THREADS = 1024 };

/* Does task `index`. No two threads share a `worker`, which is below the number of threads asked
 * for, so it can pick scratch memory. */
typedef void (*vw_task_fn)(void *context, int64_t index, int worker);

typedef struct vw_team {
    int threads;             /* at most this many, the caller included; at least 1 */
    vw_progress_fn progress; /* optional: asked on the calling thread between its tasks */
    void *progress_context;
} vw_team;

/* Runs tasks 0 ... count - 1 and waits for them. Returns false if `progress` cancelled. */
bool vw_parallel_for(const vw_team *team, int64_t count, vw_task_fn task, void *context);

#endif
