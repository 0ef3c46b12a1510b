/* A mean of integers over a few voxels along each axis. A thread marches along z with VW_RUN rows
 * of one column, and keeps the sums of the last few planes in its registers. */
#include "gpu/kernels/shares.h"

#define ROWS (VW_RUN + VW_TAPS_Y - 1)

/* However the boundary folds the taps along x, they lie among as many voxels in a row. So those are
 * loaded as they stand, and each counts for the taps that find it. */
typedef struct columns {
    vw_index first;
    int times[VW_TAPS_X];
} columns;

VW_FN columns columns_at(const vw_arguments *job, vw_index x)
{
    columns made = {(vw_index)job->window[VW_X].size - VW_TAPS_X};
    vw_index held[VW_TAPS_X];
    VW_UNROLL
    for (int k = 0; k < VW_TAPS_X; k++) {
        held[k] = vw_locate_voxel(job, VW_X, vw_window_start(x + k, VW_TAPS_X));
        made.first = held[k] < 0 ? made.first : vw_lesser(made.first, held[k]);
    }
    VW_UNROLL
    for (int i = 0; i < VW_TAPS_X; i++) {
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_X; k++)
            made.times[i] += held[k] == made.first + i;
    }
    return made;
}

/* A row that is beyond the image has the offset of one that is not. */
typedef struct rows {
    vw_index offset[ROWS];
    int exists[ROWS];
} rows;

VW_FN void sum_plane(const vw_arguments *job, vw_source_pointer plane, const columns *across,
                     const rows *down, vw_sum sums[VW_RUN])
{
    vw_sum line[ROWS];
    VW_UNROLL
    for (int j = 0; j < ROWS; j++) {
        const vw_source_pointer row = plane + down->offset[j];
        line[j] = 0;
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_X; k++)
            line[j] += vw_whole_of(row[k * vw_source_stride(job, VW_X)], VW_SOURCE_TYPE) *
                       across->times[k];
    }
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) {
        sums[i] = 0;
        VW_UNROLL
        for (int k = 0; k < VW_TAPS_Y; k++)
            sums[i] += line[i + k] * (VW_HAS_BORDER ? down->exists[i + k] : 1);
    }
}

/* Sums the plane at `z` into the last of `planes`, and moves the others up. */
VW_FN void push_plane(const vw_arguments *job, vw_source_pointer source, vw_index z,
                      const columns *across, const rows *down, vw_sum planes[VW_TAPS_Z][VW_RUN])
{
    const vw_index held = vw_locate_voxel(job, VW_Z, z);
    vw_sum newest[VW_RUN] = {0};
    if (!VW_HAS_BORDER || held >= 0)
        sum_plane(job, source + held * vw_source_stride(job, VW_Z), across, down, newest);
    VW_UNROLL
    for (int k = 0; k < VW_TAPS_Z; k++) {
        VW_UNROLL
        for (int i = 0; i < VW_RUN; i++)
            planes[k][i] = k + 1 < VW_TAPS_Z ? planes[(k + 1) % VW_TAPS_Z][i] : newest[i];
    }
}

VW_KERNEL
{
    const vw_arguments *job = &arguments;
    vw_index voxel[3], component;
    const vw_index frame = vw_find_piece_in_row(job, VW_Y, voxel, &component);
    const int depth = vw_piece_length(job, VW_Z, voxel);
    voxel[VW_X] += vw_thread_along(VW_X);
    voxel[VW_Y] += vw_thread_along(VW_Y) * VW_RUN;
    const int height = (int)vw_lesser(VW_RUN, (vw_index)job->size[VW_Y] - voxel[VW_Y]);
    if (voxel[VW_X] >= (vw_index)job->size[VW_X] || height <= 0)
        return;

    const columns across = columns_at(job, voxel[VW_X]);
    rows down;
    VW_UNROLL
    for (int j = 0; j < ROWS; j++) {
        const vw_index y = vw_locate_voxel(job, VW_Y, vw_window_start(voxel[VW_Y] + j, VW_TAPS_Y));
        down.exists[j] = y >= 0;
        down.offset[j] = across.first * vw_source_stride(job, VW_X) +
                         (y < 0 ? 0 : y) * vw_source_stride(job, VW_Y);
    }
    vw_shares in_plane[VW_RUN];
    VW_UNROLL
    for (int i = 0; i < VW_RUN; i++) /* a short run repeats its last row */
        in_plane[i] =
            vw_both_shares(vw_equal_shares(job, VW_X, voxel[VW_X]),
                           vw_equal_shares(job, VW_Y, voxel[VW_Y] + vw_lesser(i, height - 1)));

    const vw_source_pointer from = source + vw_layer_offset(&job->source, frame, component);
    vw_target_pointer to = target + vw_layer_offset(&job->target, frame, component) +
                           vw_voxel_offset(&job->target, voxel);
    const vw_index first_plane = vw_window_start(voxel[VW_Z], VW_TAPS_Z);
    vw_sum planes[VW_TAPS_Z][VW_RUN] = {{0}};
    VW_LOOP
    for (int z = 1 - VW_TAPS_Z; z < depth; z++) {
        push_plane(job, from, first_plane + z + VW_TAPS_Z - 1, &across, &down, planes);
        if (z < 0)
            continue;
        const vw_shares along_z = vw_equal_shares(job, VW_Z, voxel[VW_Z] + z);
        VW_UNROLL
        for (int i = 0; i < VW_RUN; i++) {
            vw_sum sum = 0;
            VW_UNROLL
            for (int k = 0; k < VW_TAPS_Z; k++)
                sum += planes[k][i];
            const vw_target_bits mean =
                vw_mean_result(job, sum, vw_both_shares(in_plane[i], along_z));
            if (i < height)
                to[i * (vw_index)job->target.stride[VW_Y]] = mean;
        }
        to += job->target.stride[VW_Z];
    }
}
