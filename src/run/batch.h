/* Running a job on batches, on the device that holds its tensors. */
#ifndef VW_RUN_BATCH_H
#define VW_RUN_BATCH_H

#include "plan/batch/stage.h"

vw_status vw_read_batch_run(vw_batch_run *run, const vw_batch_run *given, vw_error *err);

/* `tensors` are all of the caller's, some of which may be absent. */
vw_status vw_run_batch(vw_list_stages_fn list, const void *plan, vw_type real,
                       const vw_tensor *tensors, int count, const vw_batch_run *run, vw_error *err);

#endif
