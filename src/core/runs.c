#include "core/runs.h"

#include "core/error.h"

#include <stdatomic.h>

typedef struct move_job {
    const vw_mover *mover;
    const vw_view *file;
    const int *order;
    char *bytes;
    int outer; /* the first axis along which there are gaps */
    int64_t run_bytes, all_bytes, task_bytes;
    atomic_bool failed;
    vw_status status;
    vw_error *err;
} move_job;

static int64_t offset_in_file(const move_job *job, int64_t at)
{
    const vw_view *file = job->file;
    int64_t offset = file->offset + at % job->run_bytes, rest = at / job->run_bytes;
    for (int i = job->outer; i < VW_VIEW_AXES && rest; i++) {
        const int axis = job->order[i];
        offset += rest % file->size[axis] * file->stride[axis];
        rest /= file->size[axis];
    }
    return offset;
}

static void move_task(void *context, int64_t index, int worker)
{
    (void)worker;
    move_job *job = context;
    const int64_t end = vw_min((index + 1) * job->task_bytes, job->all_bytes);
    vw_error cause;
    for (int64_t at = index * job->task_bytes, count; at < end && !job->failed; at += count) {
        count = vw_min(job->run_bytes - at % job->run_bytes, end - at);
        const vw_status status = job->mover->move(job->mover->context, offset_in_file(job, at),
                                                  job->bytes + at, count, &cause);
        if (status != VW_OK && !atomic_exchange(&job->failed, true))
            job->status = vw_fail(job->err, status, "%s", cause.message);
    }
}

vw_status vw_move_runs(const vw_mover *mover, const vw_view *file, const int order[VW_VIEW_AXES],
                       char *bytes, vw_error *err)
{
    enum { TASK_BYTES = 2 << 20 };
    move_job job = {.mover = mover,
                    .file = file,
                    .order = order,
                    .bytes = bytes,
                    .run_bytes = (int64_t)vw_type_size(file->type),
                    .all_bytes = vw_view_bytes(file),
                    .err = err};
    for (; job.outer < VW_VIEW_AXES && file->stride[order[job.outer]] == job.run_bytes; job.outer++)
        job.run_bytes *= file->size[order[job.outer]];
    job.task_bytes = mover->threads > 1 ? TASK_BYTES : job.all_bytes;
    const vw_team team = {.threads = mover->threads > 1 ? mover->threads : 1};
    vw_parallel_for(&team, vw_ceil_div(job.all_bytes, job.task_bytes), move_task, &job);
    return job.status;
}
