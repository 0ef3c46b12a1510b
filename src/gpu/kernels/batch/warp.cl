/* Warps a batch. A thread finds the taps of each voxel of its run once, for all its channels. */
#include "gpu/kernels/batch/stencil.h"

/* Returns false if the voxel must be done again. */
VW_FN bool interpolate(const vw_batch *batch, const vw_work *work, const vw_mapped *mapped,
                       const vw_index voxel[3], bool exists)
{
    vw_axis_taps x, y, z;
    bool is_right = !(vw_place_taps(batch, VW_X, mapped->position[VW_X], 1, &x) |
                      vw_place_taps(batch, VW_Y, mapped->position[VW_Y], 1, &y) |
                      vw_place_taps(batch, VW_Z, mapped->position[VW_Z], 1, &z));
    const vw_index offset = vw_voxel_offset(&batch->job->layout[VW_VALUES], voxel);
    VW_EACH_TURN(channel, *work) {
        const vw_channels from = vw_channels_of(batch, VW_IMAGE, work->item, channel);
        const vw_channels to = vw_channels_of(batch, VW_VALUES, work->item, channel);
        vw_sums sums = {{{0}}};
        /* With few taps, a branch would cost more than it saves. */
        if (VW_TAP_COUNT <= 8 || mapped->is_inside)
            sums = vw_sum_stencil(batch, &from, &x, &y, &z, 1);
        vw_real value[VW_CHANNELS];
        VW_EACH_CHANNEL(c) {
            is_right &= vw_is_finite(sums.of[c][0]);
            value[c] = mapped->is_inside ? sums.of[c][0] : vw_fill_value(batch);
        }
        if (exists)
            vw_write_values(batch, &to, offset, value);
    }
    return is_right || !mapped->is_inside;
}

VW_BATCH_KERNEL(vw_batch_job)
{
    const vw_batch batch = VW_THIS_BATCH;
    const vw_work work = vw_work_in_piece(batch.job, vw_group_number(batch.job));
    if (work.channel >= work.end_channel)
        return;
    vw_u32 left = (1U << VW_RUN) - 1;
    vw_index voxel[3];
    if (VW_FITS_REGISTERS && !batch.form.label_rule && !vw_copies_wide_bits(&batch.form) &&
        !vw_has_tangent(&batch.form)) {
        const vw_matrix matrix = vw_matrix_of(&batch, VW_MATRIX, work.item);
        vw_real vector[VW_RUN][3];
        vw_load_vectors(&batch, &work, vector);
        VW_EACH_OF_RUN(r) {
            const bool exists = vw_voxel_of_run(batch.job, &work, r, voxel);
            const vw_mapped mapped = vw_map_voxel(&batch, &matrix, voxel, vector[r]);
            left ^= (vw_u32)interpolate(&batch, &work, &mapped, voxel, exists) << r;
        }
    }
    VW_LOOP
    for (int r = 0; left; r++, left >>= 1) {
        if (!(left & 1) || !vw_voxel_of_run(batch.job, &work, r, voxel))
            continue;
        vw_voxel_taps taps;
        vw_find_taps(&batch, work.item, voxel, false, &taps);
        VW_EACH_TURN(channel, work) {
            VW_LOOP
            for (int c = channel; c < channel + VW_CHANNELS; c++)
                vw_set_bits(
                    &batch, VW_VALUES, work.item, c, voxel,
                    vw_warped_bits(&batch, &taps, vw_channel_of(&batch, VW_IMAGE, work.item, c)));
        }
    }
}
