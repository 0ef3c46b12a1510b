/* The filter that turns voxels into the coefficients of the cubic B-spline through them (Unser,
 * Aldroubi and Eden, "B-spline signal processing", 1993), and its way with missing voxels. */
#ifndef VW_MATH_PREFILTER_H
#define VW_MATH_PREFILTER_H

#include "math/real.h"

/* sqrt(3) - 2. A voxel's effect on a coefficient shrinks by this factor with each step. */
#define VW_POLE VW_REAL(-0.26794919243112270647)

/* The distances at which that effect is lost in the precision: 1.4e-7 and 1.9e-14. */
#define VW_SINGLE_HALO 12
#define VW_DOUBLE_HALO 24
#define VW_HALO (VW_REAL_IS_DOUBLE ? VW_DOUBLE_HALO : VW_SINGLE_HALO)

/* Run this along a line and then back along the results, starting each time a halo early with the
 * first value as the state. A state that is not finite never recovers. */
VW_FN vw_real vw_prefilter_step(vw_real state, vw_real value)
{
    return vw_fma(VW_POLE, state - value, value);
}

/* What the prefilter reads. With S the interpolator and m the mask of finite voxels, an image v
 * that has other voxels is interpolated as S(m v) / S(m). */
#define VW_READ_VALUES 0
#define VW_READ_MASKED_VALUES 1
#define VW_READ_MASK 2

VW_FN vw_real vw_read_as(vw_real value, int reading)
{
    if (reading == VW_READ_VALUES)
        return value;
    return !vw_is_finite(value) ? 0 : reading == VW_READ_MASK ? 1 : value;
}

/* `unfiltered` is interpolated without the prefilter: it tells whether a tap is not finite. */
VW_FN vw_real vw_masked_result(vw_real masked_values, vw_real mask, vw_real unfiltered)
{
    return vw_is_finite(unfiltered) ? masked_values / mask : unfiltered;
}

#endif
