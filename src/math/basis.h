/* The weights of all the taps of a short kernel at once. Such a kernel is a B-spline, named by its
 * number of taps, which is one more than its order. With four taps it may be another cubic. */
#ifndef VW_MATH_BASIS_H
#define VW_MATH_BASIS_H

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

/* A symmetric cubic kernel. At a distance x it is (inner3 x + inner2) x^2 + inner0 up to 1, and
 * beyond that outer3 (y - outer_root) y^2, where y = 2 - x. */
typedef struct vw_basis {
    vw_real inner3, inner2, inner0, outer3, outer_root;
} vw_basis;

VW_FN vw_basis vw_spline_basis(void)
{
    const vw_basis spline = {VW_REAL(0.5), -1, VW_REAL(2.0) / 3, VW_REAL(1.0) / 6, 0};
    return spline;
}

/* Keys' cubic convolution. `a` is rounded so that the weights at whole distances are exactly 0. */
VW_FN vw_basis vw_keys_basis(vw_real a)
{
    const vw_real sum = a + 3;
    const vw_basis keys = {sum - 1, -sum, 1, 3 - sum, 1};
    return keys;
}

VW_FN vw_real vw_inner_weight(vw_basis cubic, vw_real x)
{
    return vw_fma(x * x, vw_fma(x, cubic.inner3, cubic.inner2), cubic.inner0);
}

VW_FN vw_real vw_outer_weight(vw_basis cubic, vw_real y)
{
    return y * y * ((y - cubic.outer_root) * cubic.outer3);
}

/* The weights of the taps for the fraction `t`. The last is 0 if `t` is, and only then can any
 * other be. */
VW_FN void vw_basis_weights(vw_basis cubic, vw_real t, int taps, vw_real *weight)
{
    const vw_real s = 1 - t;
    if (taps == 2) {
        weight[0] = s;
        weight[1] = t;
    } else if (taps != 4) {
        vw_weights_of_any_order(t, taps, weight);
    } else {
        weight[0] = vw_outer_weight(cubic, s);
        weight[1] = vw_inner_weight(cubic, t);
        weight[2] = vw_inner_weight(cubic, s);
        weight[3] = vw_outer_weight(cubic, t);
    }
}

VW_FN void vw_spline_weights(vw_real t, int taps, vw_real *weight)
{
    vw_basis_weights(vw_spline_basis(), t, taps, weight);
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

/* A tap of weight 0 has no effect, even if its value is not finite. */
VW_FN vw_real vw_plus_weighted(vw_real sum, vw_real weight, vw_real value, bool is_finite)
{
    return vw_fma(weight, is_finite || weight != 0 ? value : 0, sum);
}

/* vw_blend for any values: a tap of weight 0 has no effect, and an infinity stays one. */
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
