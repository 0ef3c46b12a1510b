/* From the sum of a window that may reach beyond the image, to its mean. */
#ifndef VW_GPU_KERNELS_FILTERS_MEAN_DIVISOR_H
#define VW_GPU_KERNELS_FILTERS_MEAN_DIVISOR_H

#include "gpu/kernels/common/access.h"
#include "math/sum.h"
#include "math/window.h"

/* The weight that finds voxels, the weight that counts, and 1 over that. */
typedef struct vw_mean_divisor {
    vw_real found, counted, scale;
} vw_mean_divisor;

VW_FN vw_mean_divisor vw_mean_divisor_of(const vw_arguments *job, int axis, vw_real found,
                                         vw_real total)
{
    const vw_real counted = job->kernels[axis].crops ? found : total;
    const vw_mean_divisor made = {found, counted, 1 / counted};
    return made;
}

/* Of the window of one of the target's voxels, if each tap weighs 1. */
VW_FN vw_mean_divisor vw_equal_shares(const vw_arguments *job, int axis, vw_index voxel)
{
    const int taps = job->taps[axis];
    const vw_index first = vw_window_start((vw_index)job->start[axis] + voxel, taps);
    return vw_mean_divisor_of(
        job, axis, (vw_real)vw_taps_on_voxels(&job->window[axis], first, taps), (vw_real)taps);
}

VW_FN vw_mean_divisor vw_both_shares(vw_mean_divisor a, vw_mean_divisor b)
{
    const vw_mean_divisor product = {a.found * b.found, a.counted * b.counted, a.scale * b.scale};
    return product;
}

VW_FN vw_real vw_normalized(const vw_arguments *job, vw_sum sum, vw_mean_divisor all)
{
    if (VW_CONSTANT_COUNTS)
        sum = vw_with_terms(sum, (vw_sum)vw_border(job), (vw_sum)(all.counted - all.found));
    if (VW_SUMS_ARE_WHOLE && !VW_SUMS_ARE_SMALL)
        return vw_mean(sum, (vw_sum)all.counted, 1, vw_is_integer(VW_TARGET_TYPE));
    const vw_real real = (vw_real)sum, quotient = real * all.scale;
    /* A step of Newton's makes a whole or half result exact. */
    return VW_SUMS_ARE_WHOLE ? vw_fma(vw_fma(-quotient, all.counted, real), all.scale, quotient)
                             : quotient;
}

VW_FN vw_target_bits vw_shared_result(const vw_arguments *job, vw_sum sum, vw_mean_divisor all)
{
    /* Such a mean is a half, or lies twice this far from one, which no rounding error reaches. */
    const vw_real nudge = VW_REAL(0.25) / VW_MAX_BYTES_IN_MEAN;
    if (VW_MEANS_BYTES)
        return (vw_target_bits)(int)VW_MATH(floor)(
            vw_fma((vw_real)sum, all.scale, VW_REAL(0.5) + nudge));
    return vw_result(job, vw_normalized(job, sum, all));
}

#endif
