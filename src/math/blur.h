/* Short, centred kernels. What lies beyond an axis that ends is summed as 0, and made up for once
 * the sum is complete. */
#ifndef VW_MATH_BLUR_H
#define VW_MATH_BLUR_H

#include "math/kernel.h"
#include "math/window.h"

enum { VW_MAX_FUSED_TAPS = 49 };

/* A tap's weight before normalising. Any shape but VW_SAMPLED_GAUSSIAN has equal weights. */
VW_FN vw_real vw_blur_weight(const vw_kernel *weighing, int taps, int k)
{
    const vw_tap tap = {weighing->shape, (vw_real)(int)vw_window_start(k, taps),
                        vw_kernel_rate(weighing), 0, false};
    return weighing->shape == VW_SAMPLED_GAUSSIAN ? vw_sampled_gaussian(tap) : 1;
}

VW_FN bool vw_tap_is_on_voxel(const vw_window *window, vw_index centre, int taps, int k)
{
    return vw_taps_on_voxels(window, vw_window_start(centre, taps) + k, 1) != 0;
}

/* A constant without weight has no effect, even if it is NaN. */
VW_FN vw_real vw_with_constant(vw_real sum, vw_real border, vw_real weight)
{
    return weight > 0 ? vw_fma(weight, border, sum) : sum;
}

#endif
