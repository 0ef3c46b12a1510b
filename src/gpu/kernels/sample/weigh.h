/* One voxel's taps under any kernel. VW_TAPS_X, _Y and _Z are the sizes of their arrays. */
#ifndef VW_GPU_KERNELS_SAMPLE_WEIGH_H
#define VW_GPU_KERNELS_SAMPLE_WEIGH_H

#include "gpu/kernels/common/access.h"

/* A few taps along x stay in registers. The other loops stay loops, to keep the code short. */
#if VW_TAPS_X <= VW_MAX_UNROLLED_TAPS
#define VW_ALONG_X VW_UNROLL
#else
#define VW_ALONG_X VW_LOOP
#endif

/* The weights are separate arrays, or the other members could not stay in registers. */
typedef struct vw_general_taps {
    vw_index first[3];
    int count[3];
    bool x_held;        /* all VW_TAPS_X taps along x need no boundary */
    vw_real *x, *y, *z; /* those along x normalise all three */
} vw_general_taps;

/* Fills all of `weight`, and returns the factor that normalises it. */
VW_FN vw_real vw_weigh_axis(const vw_arguments *job, int axis, vw_i64 position,
                            vw_general_taps *taps, vw_real *weight)
{
    const vw_kernel *kernel_of_axis = &job->sampling.kernels[axis];
    const vw_support support = vw_support_at(kernel_of_axis, vw_shape(axis), &job->map,
                                             (vw_index)job->window[axis].length, position);
    taps->first[axis] = support.first;
    taps->count[axis] = support.count;
    vw_real sum = 0;
    VW_LOOP
    for (int k = 0; k < vw_taps(axis); k++) {
        weight[k] = vw_tap_weight(kernel_of_axis, vw_shape(axis), &support, k);
        sum += weight[k];
    }
    return kernel_of_axis->normalizes ? 1 / sum : 1;
}

/* `taps` must have been given its three arrays. */
VW_FN void vw_weigh(const vw_arguments *job, const vw_i64 position[3], vw_general_taps *taps)
{
    vw_real along_x[VW_TAPS_X];
    const vw_real scale = vw_weigh_axis(job, VW_X, position[VW_X], taps, along_x) *
                          vw_weigh_axis(job, VW_Y, position[VW_Y], taps, taps->y) *
                          vw_weigh_axis(job, VW_Z, position[VW_Z], taps, taps->z);
    VW_ALONG_X
    for (int k = 0; k < VW_TAPS_X; k++)
        taps->x[k] = along_x[k] * scale;
    taps->x_held = vw_window_holds(&job->window[VW_X], taps->first[VW_X], VW_TAPS_X);
}

/* Finds the row of taps `j` and `k` along y and z. Returns false beyond a constant boundary. */
VW_FN bool vw_find_row(const vw_arguments *job, const vw_general_taps *taps, int j, int k,
                       vw_index *offset)
{
    const vw_index y = vw_locate(&job->window[VW_Y], taps->first[VW_Y] + j);
    const vw_index z = vw_locate(&job->window[VW_Z], taps->first[VW_Z] + k);
    const bool is_border = VW_HAS_BORDER && (y < 0 || z < 0);
    *offset = is_border ? 0 : y * vw_source_stride(job, VW_Y) + z * vw_source_stride(job, VW_Z);
    return !is_border;
}

/* The first tap of a row, if `x_held`. */
VW_FN vw_source_pointer vw_first_of_row(const vw_arguments *job, const vw_general_taps *taps,
                                        vw_source_pointer row)
{
    return row +
           (taps->first[VW_X] - (vw_index)job->window[VW_X].start) * vw_source_stride(job, VW_X);
}

#endif
