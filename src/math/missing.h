/* Missing data. With m the mask of valid voxels and S the interpolator, an image v is interpolated
 * as S(m v) / S(m), so that what the missing voxels hold has no effect. */
#ifndef VW_MATH_MISSING_H
#define VW_MATH_MISSING_H

#include "math/real.h"

/* Weights this close are tied. It is well above what rounding does to their sums. */
#define VW_TIE_MARGIN VW_REAL(7.62939453125e-6)

/* `share` is the valid share of the linear weights. */
VW_FN bool vw_is_missing(vw_real share, vw_real min_weight, vw_real margin)
{
    return !(share > 0) | (share < min_weight - margin);
}

/* Where S(m) is small, a kernel that overshoots would magnify its errors. Linear takes over. */
VW_FN bool vw_needs_linear(vw_real sampled_mask, vw_real margin)
{
    return sampled_mask < VW_REAL(0.25) - margin;
}

#endif
