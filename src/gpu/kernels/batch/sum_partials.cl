/* Adds up the partial sums of a matrix's gradient in a fixed order, with a group for each entry. */
#include "gpu/kernels/batch/group.h"
#include "math/batch/voxel.h"

VW_BATCH_KERNEL(vw_batch_job)
{
    VW_SHARED vw_real sums[VW_THREADS];
    const vw_batch batch = VW_THIS_BATCH;
    const vw_u32 group = vw_group_number(batch.job);
    const int item = (int)(group / VW_MATRIX_ENTRIES), entry = (int)(group % VW_MATRIX_ENTRIES);
    VW_GLOBAL const vw_real *parts =
        (VW_GLOBAL const vw_real *)vw_channel_of(&batch, VW_PARTIALS, item, entry);
    vw_real sum = 0;
    for (int i = VW_THREAD; i < arguments.partial_count; i += VW_THREADS)
        sum += parts[i];
    sums[VW_THREAD] = sum;
    for (int count = VW_THREADS / 2; count > 0; count /= 2) {
        VW_BARRIER();
        if (VW_THREAD < count)
            sums[VW_THREAD] += sums[VW_THREAD + count];
    }
    if (VW_THREAD == 0)
        vw_set_matrix_entry(&batch, item, entry, sums[0]);
}
