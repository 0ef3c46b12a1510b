/* Runs the stages of a job on batches on the GPU that holds its tensors. */
#ifndef VW_GPU_BATCH_H
#define VW_GPU_BATCH_H

#include "plan/batch/stage.h"

/* `b` has measured the stages, and has the caller's scratch memory, if there is any. */
vw_status vw_list_on_gpu(vw_list_stages_fn list, const void *plan, vw_batch_builder *b,
                         const vw_tensor *tensors, int count, const vw_batch_run *run);

#endif
