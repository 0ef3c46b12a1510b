/* The interpolators along one axis: the B-splines, named by their number of taps, which is one more
 * than their order. So 1 is nearest, 2 is linear and 4 is cubic. */
#ifndef VW_MATH_WEIGHTS_H
#define VW_MATH_WEIGHTS_H

#include "math/real.h"

#define VW_MAX_TAPS 6

/* De Boor's recurrence, which raises the order one step at a time. */
VW_FN void vw_weights_of_any_order(vw_real t, int taps, vw_real *weight)
{
    weight[0] = 1;
    VW_UNROLL
    for (int order = 1; order < taps; order++) {
        const vw_real scale = 1 / (vw_real)order;
        vw_real from_below = 0;
        VW_UNROLL
        for (int k = 0; k < order; k++) {
            const vw_real share = weight[k] * scale;
            weight[k] = vw_fma((vw_real)(k + 1) - t, share, from_below);
            from_below = (t + (vw_real)(order - k - 1)) * share;
        }
        weight[order] = from_below;
    }
}

/* The weights of the taps for the fraction `t`. Only the last can be 0, and is so when `t` is. */
VW_FN void vw_weights(vw_real t, int taps, vw_real *weight)
{
    const vw_real s = 1 - t;
    if (taps == 2) {
        weight[0] = s;
        weight[1] = t;
    } else if (taps != 4) {
        vw_weights_of_any_order(t, taps, weight);
    } else {
        const vw_real sixth = VW_REAL(1.0) / 6, two_thirds = VW_REAL(2.0) / 3;
        weight[0] = s * s * (s * sixth);
        weight[1] = vw_fma(t * t, vw_fma(t, VW_REAL(0.5), -1), two_thirds);
        weight[2] = vw_fma(s * s, vw_fma(s, VW_REAL(0.5), -1), two_thirds);
        weight[3] = t * t * (t * sixth);
    }
}

/* The weighted sum. Its linear form leaves a constant exactly as it is. A result that is not finite
 * may be wrong, since 0 * NaN is NaN. */
VW_FN vw_real vw_blend(const vw_real *value, const vw_real *weight, int taps)
{
    if (taps == 1)
        return value[0];
    if (taps == 2)
        return vw_fma(weight[1], value[1] - value[0], value[0]);
    vw_real sum = weight[0] * value[0];
    VW_UNROLL
    for (int k = 1; k < taps; k++)
        sum = vw_fma(weight[k], value[k], sum);
    return sum;
}

/* The same for any values: a tap of weight 0 has no effect, and an infinity stays one. */
VW_FN vw_real vw_blend_carefully(const vw_real *value, const vw_real *weight, int taps)
{
    const vw_real quick = vw_blend(value, weight, taps);
    vw_real sum = 0;
    VW_UNROLL
    for (int k = 0; k < taps; k++)
        sum = vw_fma(weight[k], weight[k] != 0 ? value[k] : 0, sum);
    return vw_is_finite(quick) ? quick : sum;
}

#endif
