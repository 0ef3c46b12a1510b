/* A voxel's taps in registers, and their sums. A tap beyond the image gets no weight, so that no
 * voxel takes a branch. That is wrong for a constant other than 0, and may be for values that are
 * not finite; math/batch/voxel.h does those voxels again. */
#ifndef VW_GPU_KERNELS_BATCH_STENCIL_H
#define VW_GPU_KERNELS_BATCH_STENCIL_H

#include "gpu/kernels/batch/group.h"
#include "math/batch/voxel.h"

/* More taps than this along an axis do not fit in registers. */
#define VW_FITS_REGISTERS (VW_TAP_ROOM <= 8)
#define VW_TAP_COUNT (VW_TAPS_X * VW_TAPS_Y * VW_TAPS_Z)

#if VW_TAP_COUNT <= 64
#define VW_ALONG_Z VW_UNROLL
#else
#define VW_ALONG_Z VW_LOOP
#endif

typedef struct vw_axis_taps {
    vw_index offset[VW_TAP_ROOM];
    vw_real weight[2][VW_TAP_ROOM]; /* by order of derivative */
} vw_axis_taps;

/* Returns whether a tap needs the constant. With `is_interior`, all the taps are in the image. */
VW_FN bool vw_place_taps(const vw_batch *batch, int a, vw_split at, int orders, bool is_interior,
                         vw_axis_taps *taps)
{
    vw_form_pointer form = vw_form_of(batch);
    const vw_warp_axis *axis = &batch->job->axis[a];
    const int first = vw_weigh_taps(axis, form->shape[a], form->taps[a], at, orders, taps->weight);
    const bool has_constant = form->boundary[a] == VW_CONSTANT;
    bool meets_constant = false;
    VW_UNROLL
    for (int k = 0; k < VW_TAP_ROOM; k++) {
        if (k >= form->taps[a])
            continue;
        const int voxel = is_interior
                              ? first + k
                              : vw_voxel_of_tap(first + k, axis->length,
                                                has_constant ? VW_CLAMP : form->boundary[a]);
        const bool is_constant = has_constant && voxel != first + k;
        taps->offset[k] =
            a < form->axes ? voxel * (vw_index)batch->job->layout[VW_IMAGE].stride[a] : 0;
        VW_UNROLL
        for (int order = 0; order < orders; order++)
            taps->weight[order][k] = is_constant ? 0 : taps->weight[order][k];
        meets_constant |= is_constant;
    }
    return meets_constant && form->has_fill;
}

/* The value, and then its derivatives along x, y and z. */
typedef struct vw_sums {
    vw_real of[VW_CHANNELS][4];
} vw_sums;

VW_FN vw_real vw_plus_tap(vw_real sum, int k, vw_real weight, vw_real value)
{
    return k == 0 ? weight * value : vw_fma(weight, value, sum);
}

/* Adds tap `k` along axis `a`, whose own sums are over the axes before that. */
VW_FN void vw_add_tap(vw_sums *sums, const vw_sums *inner, const vw_axis_taps *taps, int a, int k,
                      int orders)
{
    VW_EACH_CHANNEL(c) {
        VW_UNROLL
        for (int i = 0; i <= (orders > 1 ? a : 0); i++)
            sums->of[c][i] = vw_plus_tap(sums->of[c][i], k, taps->weight[0][k], inner->of[c][i]);
        if (orders > 1)
            sums->of[c][1 + a] =
                vw_plus_tap(sums->of[c][1 + a], k, taps->weight[1][k], inner->of[c][0]);
    }
}

VW_FN vw_sums vw_sum_stencil(const vw_batch *batch, const vw_channels *channels,
                             const vw_axis_taps *x, const vw_axis_taps *y, const vw_axis_taps *z,
                             int orders)
{
    vw_sums total = {{{0}}}, plane = total, row = total, tap = total;
    VW_ALONG_Z
    for (int k = 0; k < VW_TAPS_Z; k++) {
        VW_UNROLL
        for (int j = 0; j < VW_TAPS_Y; j++) {
            VW_UNROLL
            for (int i = 0; i < VW_TAPS_X >> VW_PAIRED; i++) {
                vw_real value[VW_CHANNELS];
                vw_read_image(batch, channels, z->offset[k] + y->offset[j] + x->offset[i], value);
                VW_EACH_CHANNEL(c)
                    tap.of[c][0] = value[c];
                vw_add_tap(&row, &tap, x, VW_X, i, orders);
            }
            vw_add_tap(&plane, &row, y, VW_Y, j, orders);
        }
        vw_add_tap(&total, &plane, z, VW_Z, k, orders);
    }
    return total;
}

/* All the vectors of a run are loaded before any is used, so that their latencies overlap. */
VW_FN void vw_load_vectors(const vw_batch *batch, const vw_work *work, vw_real vector[VW_RUN][3])
{
    VW_EACH_OF_RUN(r) {
        vw_index voxel[3];
        vw_voxel_of_run(batch->job, work, r, voxel);
        vw_vector_at(batch, VW_FIELD, work->item, voxel, vector[r]);
    }
}

/* ---- Runs under a matrix alone ----------------------------------------------------------------
 */

/* Their positions lie on a line, whose two ends tell whether any needs the boundary. With more
 * taps, that would save little. */
VW_FN bool vw_runs_are_lines(const vw_batch *batch)
{
    return VW_RUN > 1 && VW_TAP_ROOM <= 2 && !vw_form_of(batch)->type[VW_FIELD];
}

typedef struct vw_line {
    vw_split start[3], step[3];
    bool is_interior, is_outside;
} vw_line;

VW_FN vw_split vw_on_line(const vw_line *line, int a, int r)
{
    return vw_split_of(vw_fma((vw_real)r, line->step[a].whole, line->start[a].whole),
                       vw_fma((vw_real)r, line->step[a].fraction, line->start[a].fraction));
}

VW_FN vw_line vw_line_of_run(const vw_batch *batch, const vw_matrix *matrix, const vw_work *work)
{
    vw_form_pointer form = vw_form_of(batch);
    const vw_real first[3] = {(vw_real)work->voxel[VW_X], (vw_real)work->voxel[VW_Y],
                              (vw_real)work->voxel[VW_Z]};
    const vw_real none[3] = {0, 0, 0},
                  apart = (vw_real)(1 << batch->job->groups.thread_bits[VW_RUN_AXIS]);
    vw_line line;
    line.is_interior = true;
    line.is_outside = false;
    VW_EACH_AXIS(a) {
        const vw_warp_axis *axis = &batch->job->axis[a];
        const vw_split zero = {0, 0};
        line.start[a] = line.step[a] = zero;
        if (a >= form->axes)
            continue;
        line.start[a] = vw_apply_row(matrix, a, form->axes, first, true, none, false,
                                     form->has_index_matrix != 0);
        line.step[a] = vw_plus_product(zero, matrix->entry[a][VW_RUN_AXIS], apart);
        line.step[a].fraction += matrix->rest[a][VW_RUN_AXIS] * apart;
        const vw_real from = line.start[a].whole, to = vw_on_line(&line, a, VW_RUN - 1).whole;
        line.is_interior &= (from >= 0) & (to >= 0) & (from < axis->end - 1) & (to < axis->end - 1);
        if (form->bounded[a] || form->boundary[a] == VW_CONSTANT)
            line.is_outside |=
                ((from < -1) & (to < -1)) | ((from >= axis->end) & (to >= axis->end));
    }
    return line;
}

/* Voxel `r` of a line that is interior. */
VW_FN vw_mapped vw_map_on_line(const vw_line *line, int r, const vw_index voxel[3])
{
    vw_mapped mapped;
    mapped.is_inside = true;
    VW_EACH_AXIS(a) {
        mapped.position[a] = vw_on_line(line, a, r);
        mapped.point[a] = (vw_real)voxel[a];
        mapped.slope[a] = 1;
    }
    return mapped;
}

#endif
