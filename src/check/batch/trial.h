/* Runs a job on batches on a device, and compares the results with the reference's. */
#ifndef VW_CHECK_BATCH_TRIAL_H
#define VW_CHECK_BATCH_TRIAL_H

#include "check/batch/job.h"
#include "check/compare.h"

/* `gpu` is NULL for the host. Of `run`, it takes `threads` and `reference`. */
vw_status vw_try_batch(vw_check_batch *job, vw_gpu *gpu, const vw_batch_run *run,
                       vw_verdict *verdict, vw_error *err);

#endif
