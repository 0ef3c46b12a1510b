/* The filter that turns voxels into the coefficients of the B-spline through them (Unser, Aldroubi
 * and Eden, "B-spline signal processing", 1993), and its masking of non-finite voxels. */
#ifndef VW_MATH_PREFILTER_H
#define VW_MATH_PREFILTER_H

#include "math/real.h"

/* Orders 0 and 1 need no prefilter, 2 and 3 have one pole, and 4 and 5 have two. */
#define VW_POLE_COUNT(order) ((order) >> 1)

/* A voxel's effect on a coefficient shrinks by the first pole with each step. */
VW_FN vw_real vw_pole(int order, int which)
{
    switch (order) {
    case 2: return VW_REAL(-0.17157287525380990240);
    case 3: return VW_REAL(-0.26794919243112270647);
    case 4: return which ? VW_REAL(-0.013725429297339121) : VW_REAL(-0.36134122590022018);
    default: return which ? VW_REAL(-0.043096288203264654) : VW_REAL(-0.43057534709997379);
    }
}

/* The distance at which that effect is below a fiftieth of the precision's bound. */
#define VW_HALO_OF(order, is_double) \
    (((order) < 2 ? 0 : (order) < 4 ? 12 : 20) * ((is_double) ? 2 : 1))
#define VW_HALO(order) VW_HALO_OF(order, VW_REAL_IS_DOUBLE)
#define VW_MAX_HALO VW_HALO_OF(5, true)

/* For each pole, run this along a line and back along the results, starting each time a halo early
 * with the first value as the state. A state that is not finite never recovers. */
VW_FN vw_real vw_prefilter_step(vw_real state, vw_real value, vw_real pole)
{
    return vw_fma(pole, state - value, value);
}

/* What the prefilter reads. With S the interpolator and m the mask of finite voxels, an image v
 * that has other voxels is interpolated as S(m v) / S(m). */
#define VW_READ_VALUES 0
#define VW_READ_MASKED_VALUES 1
#define VW_READ_MASK 2

/* Masked values and the mask are scaled by this. A tile whose huge values overflowed is masked too,
 * and then has room for the prefilter's gain. */
#define VW_MASKED_SCALE VW_REAL(0.000244140625)

VW_FN vw_real vw_read_as(vw_real value, int reading)
{
    if (reading == VW_READ_VALUES)
        return value;
    return VW_MASKED_SCALE * (!vw_is_finite(value) ? 0 : reading == VW_READ_MASK ? 1 : value);
}

/* `unfiltered` is sampled without the prefilter: it tells whether a tap is not finite. For a
 * `one_tap` coefficient S(m) can be near 0, so there the missing voxels count as equal to its own
 * instead. */
VW_FN vw_real vw_masked_result(vw_real masked_values, vw_real mask, vw_real unfiltered,
                               bool one_tap)
{
    const vw_real result =
        one_tap ? vw_fma(VW_MASKED_SCALE - mask, unfiltered, masked_values) / VW_MASKED_SCALE
                : masked_values / mask;
    return vw_is_finite(unfiltered) ? result : unfiltered;
}

#endif
