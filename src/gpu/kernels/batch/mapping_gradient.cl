/* The gradients of a warp by its field and its matrix. A thread sums its voxel's channels in
 * registers. For a matrix, a group goes through several pieces, and leaves one partial sum. */
#include "gpu/kernels/batch/stencil.h"

/* Returns false, and adds nothing to the sums, if the voxel must be done again. */
VW_FN bool differentiate(const vw_batch *batch, const vw_work *work, const vw_matrix *matrix,
                         const vw_mapped *mapped, const vw_index voxel[3], bool exists,
                         bool is_interior, vw_matrix_sums *sums)
{
    vw_axis_taps x = {{0}}, y = x, z = x;
    const bool needs_constant =
        vw_place_taps(batch, VW_X, mapped->position[VW_X], 2, is_interior, &x) |
        vw_place_taps(batch, VW_Y, mapped->position[VW_Y], 2, is_interior, &y) |
        vw_place_taps(batch, VW_Z, mapped->position[VW_Z], 2, is_interior, &z);
    vw_real by_position[3] = {0, 0, 0}, by_point[3] = {0, 0, 0}, point[3];
    VW_EACH_TURN(channel, *work) {
        if (VW_TAP_COUNT > 8 && !mapped->is_inside)
            break;
        const vw_channels from = vw_channels_of(batch, VW_IMAGE, work->item, channel);
        const vw_sums sampled = vw_sum_stencil(batch, &from, &x, &y, &z, 2);
        VW_EACH_CHANNEL(c) {
            const vw_real by_value = vw_get_value(batch, VW_VALUES, work->item, channel + c, voxel);
            VW_EACH_AXIS(a)
                if (a < vw_form_of(batch)->axes)
                    by_position[a] = vw_fma(by_value, sampled.of[c][1 + a], by_position[a]);
        }
    }
    const bool is_right =
        !needs_constant && vw_is_finite(by_position[VW_X] + by_position[VW_Y] + by_position[VW_Z]);
    const bool counts = exists && mapped->is_inside && is_right;
    VW_EACH_AXIS(a) {
        by_position[a] = counts ? by_position[a] * mapped->slope[a] : 0;
        point[a] = counts ? mapped->point[a] : 0;
    }
    vw_pull_back(batch, matrix, point, 1, by_position, by_point, sums);
    VW_EACH_AXIS(a)
        by_point[a] = counts ? by_point[a] : 0;
    if (exists)
        vw_set_field_gradient(batch, work->item, voxel, by_point);
    return is_right || !mapped->is_inside;
}

/* These two return a bit for each voxel of the run that must be done again. */
VW_FN vw_u32 differentiate_run(const vw_batch *batch, const vw_work *work, const vw_matrix *matrix,
                               vw_matrix_sums *sums)
{
    vw_u32 left = 0;
    vw_real vector[VW_RUN][3];
    vw_load_vectors(batch, work, vector);
    VW_EACH_OF_RUN(r) {
        vw_index voxel[3];
        const bool exists = vw_voxel_of_run(batch->job, work, r, voxel);
        const vw_mapped mapped = vw_map_voxel(batch, matrix, voxel, vector[r]);
        left |= (vw_u32)!differentiate(batch, work, matrix, &mapped, voxel, exists, false, sums)
                << r;
    }
    return left;
}

VW_FN vw_u32 differentiate_line(const vw_batch *batch, const vw_work *work, const vw_matrix *matrix,
                                vw_matrix_sums *sums)
{
    const vw_line line = vw_line_of_run(batch, matrix, work);
    const vw_real none[3] = {0, 0, 0};
    vw_u32 left = 0;
    vw_index voxel[3];
    if (line.is_interior) {
        VW_EACH_OF_RUN(r) {
            const bool exists = vw_voxel_of_run(batch->job, work, r, voxel);
            const vw_mapped mapped = vw_map_on_line(&line, r, voxel);
            left |= (vw_u32)!differentiate(batch, work, matrix, &mapped, voxel, exists, true, sums)
                    << r;
        }
        return left;
    }
    VW_LOOP
    for (int r = 0; !line.is_outside && r < VW_RUN && vw_voxel_of_run(batch->job, work, r, voxel);
         r++) {
        const vw_mapped mapped = vw_map_voxel(batch, matrix, voxel, none);
        left |= (vw_u32)!differentiate(batch, work, matrix, &mapped, voxel, true, false, sums) << r;
    }
    return left;
}

VW_FN void differentiate_piece(const vw_batch *batch, vw_u32 piece, vw_matrix_sums *sums)
{
    const vw_work work = vw_work_in_piece(batch->job, piece);
    vw_u32 left = (1U << VW_RUN) - 1;
    if (VW_FITS_REGISTERS && !vw_has_tangent(vw_form_of(batch))) {
        const vw_matrix matrix = vw_matrix_of(batch, VW_MATRIX, work.item);
        left = vw_runs_are_lines(batch) ? differentiate_line(batch, &work, &matrix, sums)
                                        : differentiate_run(batch, &work, &matrix, sums);
    }
    vw_index voxel[3];
    VW_LOOP
    for (int r = 0; left; r++, left >>= 1)
        if (left & 1 && vw_voxel_of_run(batch->job, &work, r, voxel))
            vw_differentiate_voxel(batch, work.item, voxel, sums);
}

#define LANES 16 /* the threads that add up one entry of the matrix */

VW_BATCH_KERNEL(vw_batch_job)
{
    const vw_batch batch = VW_THIS_BATCH;
    const vw_u32 group = vw_group_number(batch.job);
    vw_matrix_sums sums = {{{0}}};
#if !VW_SUMS_MATRIX
    differentiate_piece(&batch, group, &sums);
#else
    VW_SHARED vw_real shared[VW_MATRIX_ENTRIES * VW_THREADS];
    const vw_u32 count = (vw_u32)arguments.partial_count, pieces = arguments.groups.pieces_of_frame;
    const vw_u32 item = group / count, partial = group % count;
    VW_LOOP
    for (vw_u32 piece = partial; piece < pieces; piece += count)
        differentiate_piece(&batch, item * pieces + piece, &sums);

    VW_UNROLL
    for (int entry = 0; entry < VW_MATRIX_ENTRIES; entry++)
        shared[entry * VW_THREADS + VW_THREAD] = sums.entry[entry / 4][entry % 4];
    VW_BARRIER();
    const int entry = VW_THREAD / LANES, lane = VW_THREAD % LANES;
    VW_LOCAL vw_real *of_entry = shared + entry * VW_THREADS;
    for (int i = lane + LANES; entry < VW_MATRIX_ENTRIES && i < VW_THREADS; i += LANES)
        of_entry[lane] += of_entry[i];
    VW_BARRIER();
    if (entry < VW_MATRIX_ENTRIES && lane == 0) {
        vw_real sum = 0;
        for (int i = 0; i < LANES; i++)
            sum += of_entry[i];
        vw_set_partial(&batch, (int)item, (int)partial, entry, sum);
    }
#endif
}
