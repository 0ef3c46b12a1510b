/* Zeroes an image without gaps, which the launch describes as one row of 32-bit words. */
#include "gpu/kernels/batch/group.h"

VW_BATCH_KERNEL(vw_batch_job)
{
    const vw_strides *row = &arguments.layout[VW_IMAGE];
    const vw_i64 first = (vw_i64)vw_group_number(&arguments) * (VW_RUN * VW_THREADS) + VW_THREAD;
    VW_EACH_OF_RUN(r)
        if (first + r * VW_THREADS < row->stride[VW_Y])
            ((VW_GLOBAL vw_u32 *)image)[row->offset + first + r * VW_THREADS] = 0;
}
