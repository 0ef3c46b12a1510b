/* Warps a batch. A thread finds the taps of each voxel of its run once, for all its channels. */
#include "gpu/kernels/batch/stencil.h"

/* Under a rough field, the time goes with the cache lines that each load of a warp touches. With
 * VW_PAIRED, two threads take one linear tap along x each, so that a load spans half the voxels. */
VW_FN void keep_own_tap(vw_axis_taps *x)
{
#if VW_PAIRED
    x->offset[0] = VW_THREAD & 1 ? x->offset[1] : x->offset[0];
    x->weight[0][0] = VW_THREAD & 1 ? x->weight[0][1] : x->weight[0][0];
#endif
}

VW_FN vw_real sum_of_pair(vw_real own)
{
#if VW_PAIRED
    own += VW_OF_PARTNER(own);
#endif
    return own;
}

/* Returns false if the voxel must be done again. */
VW_FN bool interpolate(const vw_batch *batch, const vw_work *work, const vw_mapped *mapped,
                       const vw_index voxel[3], bool exists, bool is_interior)
{
    vw_axis_taps x = {{0}}, y = x, z = x;
    bool is_right = !(vw_place_taps(batch, VW_X, mapped->position[VW_X], 1, is_interior, &x) |
                      vw_place_taps(batch, VW_Y, mapped->position[VW_Y], 1, is_interior, &y) |
                      vw_place_taps(batch, VW_Z, mapped->position[VW_Z], 1, is_interior, &z));
    keep_own_tap(&x);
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
            const vw_real sum = sum_of_pair(sums.of[c][0]);
            is_right &= vw_is_finite(sum);
            value[c] = mapped->is_inside ? sum : vw_fill_value(batch);
        }
        if (exists)
            vw_write_values(batch, &to, offset, value);
    }
    return is_right || !mapped->is_inside;
}

/* These two return a bit for each voxel of the run that must be done again. */
VW_FN vw_u32 interpolate_run(const vw_batch *batch, const vw_work *work, const vw_matrix *matrix)
{
    vw_u32 left = 0;
    vw_real vector[VW_RUN][3];
    vw_load_vectors(batch, work, vector);
    VW_EACH_OF_RUN(r) {
        vw_index voxel[3];
        const bool exists = vw_voxel_of_run(batch->job, work, r, voxel);
        const vw_mapped mapped = vw_map_voxel(batch, matrix, voxel, vector[r]);
        left |= (vw_u32)!interpolate(batch, work, &mapped, voxel, exists, false) << r;
    }
    return left;
}

VW_FN vw_u32 interpolate_line(const vw_batch *batch, const vw_work *work, const vw_matrix *matrix)
{
    const vw_line line = vw_line_of_run(batch, matrix, work);
    const vw_real none[3] = {0, 0, 0};
    vw_u32 left = 0;
    vw_index voxel[3];
    if (line.is_interior) {
        VW_EACH_OF_RUN(r) {
            const bool exists = vw_voxel_of_run(batch->job, work, r, voxel);
            const vw_mapped mapped = vw_map_on_line(&line, r, voxel);
            left |= (vw_u32)!interpolate(batch, work, &mapped, voxel, exists, true) << r;
        }
        return left;
    }
    VW_LOOP
    for (int r = 0; r < VW_RUN && vw_voxel_of_run(batch->job, work, r, voxel); r++) {
        if (line.is_outside) {
            VW_EACH_TURN(channel, *work)
                VW_EACH_CHANNEL(c)
                    vw_set_bits(batch, VW_VALUES, work->item, channel + c, voxel,
                                batch->job->outside);
            continue;
        }
        const vw_mapped mapped = vw_map_voxel(batch, matrix, voxel, none);
        left |= (vw_u32)!interpolate(batch, work, &mapped, voxel, true, false) << r;
    }
    return left;
}

VW_BATCH_KERNEL(vw_batch_job)
{
    const vw_batch batch = VW_THIS_BATCH;
    vw_form_pointer form = vw_form_of(&batch);
    const vw_work work = vw_work_in_piece(batch.job, vw_group_number(batch.job));
    if (work.channel >= work.end_channel)
        return;
    vw_u32 left = (1U << VW_RUN) - 1;
    if (VW_FITS_REGISTERS && !form->label_rule && !vw_copies_wide_bits(form) &&
        !vw_has_tangent(form)) {
        const vw_matrix matrix = vw_matrix_of(&batch, VW_MATRIX, work.item);
        left = vw_runs_are_lines(&batch) ? interpolate_line(&batch, &work, &matrix)
                                         : interpolate_run(&batch, &work, &matrix);
    }
    vw_index voxel[3];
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
