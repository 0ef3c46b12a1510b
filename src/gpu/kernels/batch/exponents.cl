/* Finds the exponent of the largest finite value that a splat spreads in each channel. */
#include "gpu/kernels/batch/integer_sums.h"
#include "math/batch/voxel.h"

VW_FN vw_real magnitude_at(const vw_batch *batch, const vw_work *work, const vw_index voxel[3])
{
    const vw_real magnitude =
        fabs(vw_get_value(batch, VW_VALUES, work->item, work->channel, voxel));
    if (!vw_has_tangent(vw_form_of(batch)))
        return magnitude;
    vw_voxel_taps taps;
    vw_find_taps(batch, work->item, voxel, false, &taps);
    const vw_real *tangent = taps.position_tangent;
    return taps.mapped.is_inside
               ? magnitude * (fabs(tangent[0]) + fabs(tangent[1]) + fabs(tangent[2]))
               : 0;
}

VW_BATCH_KERNEL(vw_batch_job)
{
    VW_SHARED int of_group;
    const vw_batch batch = VW_THIS_BATCH;
    const vw_work work = vw_work_in_piece(batch.job, vw_group_number(batch.job));
    if (VW_THREAD == 0)
        of_group = 0;
    vw_real largest = 0;
    VW_EACH_OF_RUN(r) {
        vw_index voxel[3];
        vw_voxel_of_run(batch.job, &work, r, voxel);
        const vw_real magnitude = magnitude_at(&batch, &work, voxel);
        largest = vw_is_finite(magnitude) ? fmax(largest, magnitude) : largest;
    }
    VW_BARRIER();
    VW_ATOMIC_MAX(&of_group, largest > 0 ? ilogb(largest) + 1 + VW_EXPONENT_BIAS : 0);
    VW_BARRIER();
    if (VW_THREAD == 0)
        VW_ATOMIC_MAX(vw_exponent_of_channel(&batch, work.item, work.channel), of_group);
}
