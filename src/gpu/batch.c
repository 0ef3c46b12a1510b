#include "gpu/batch.h"

#include "core/error.h"

vw_status vw_list_on_gpu(vw_list_stages_fn list, const void *plan, vw_batch_builder *b,
                         const vw_tensor *tensors, int count, const vw_batch_run *run)
{
    (void)list, (void)plan, (void)tensors, (void)count, (void)run;
    return vw_fail(b->err, VW_EDEVICE, "batches do not run on GPUs yet");
}
