/* Turns a splat's integer sums into values. */
#include "gpu/kernels/batch/integer_sums.h"

VW_BATCH_KERNEL(vw_batch_job)
{
    const vw_batch batch = VW_THIS_BATCH;
    const vw_work work = vw_work_in_piece(batch.job, vw_group_number(batch.job));
    const vw_power unscale = vw_scale_of_channel(&batch, work.item, work.channel, -1);
    VW_GLOBAL const vw_i64 *sums =
        (VW_GLOBAL const vw_i64 *)vw_channel_of(&batch, VW_IMAGE, work.item, work.channel);
    vw_index voxel[3];
    vw_real value[VW_RUN];
    VW_EACH_OF_RUN(r) {
        vw_voxel_of_run(batch.job, &work, r, voxel);
        value[r] = vw_value_of_sum(
            &batch, sums + vw_voxel_offset(&arguments.layout[VW_IMAGE], voxel), unscale);
    }
    VW_EACH_OF_RUN(r)
        if (vw_voxel_of_run(batch.job, &work, r, voxel))
            vw_set_bits(&batch, VW_VALUES, work.item, work.channel, voxel,
                        vw_bits_of_value(&batch, VW_VALUES, value[r]));
}
