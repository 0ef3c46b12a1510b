/* How the weights of kernel.h change with the position. */
#ifndef VW_MATH_SLOPE_H
#define VW_MATH_SLOPE_H

#include "math/kernel.h"

/* A tap of weight 0 has no effect, even if its value is not finite. */
VW_FN vw_real vw_plus_weighted(vw_real sum, vw_real weight, vw_real value, bool is_finite)
{
    return vw_fma(weight, is_finite || weight != 0 ? value : 0, sum);
}

/* Near 0 the plain formula cancels, so a Taylor series takes over. */
VW_FN vw_real vw_sinc_slope(vw_real x)
{
    const vw_real whole = VW_MATH(rint)(x), square = VW_PI * VW_PI * x * x;
    if (whole != 0)
        return (vw_sign_of_turns(whole) * vw_cos_pi(x - whole) - vw_sinc(x)) / x;
    vw_real sum = 1;
    VW_UNROLL
    for (int k = VW_REAL_IS_DOUBLE ? 9 : 5; k > 0; k--)
        sum = vw_fma(square * (-1 / (vw_real)(2 * k * (2 * k + 3))), sum, 1);
    return -VW_PI * VW_PI / 3 * x * sum;
}

VW_FN vw_real vw_sinc_window_slope(int shape, vw_real x)
{
    if (shape == VW_LANCZOS)
        return vw_sinc_slope(x);
    if (shape == VW_WELCH)
        return -2 * x;
    const vw_real cosine = vw_cos_pi(x / 2), slope = -VW_PI * VW_PI / 4 * x * vw_small_sinc(x / 2);
    return slope * (shape == VW_COSINE ? 1
                    : shape == VW_HAMMING
                        ? VW_REAL(1.84) * cosine
                        : cosine * vw_fma(VW_REAL(2.56), cosine * cosine, VW_REAL(0.72)));
}

/* The derivative of vw_tap_weight, for a kernel that is not widened. */
VW_FN vw_real vw_tap_slope(const vw_kernel *weighing, int shape, const vw_support *support, int k)
{
    const vw_real x = vw_tap_distance(support, k), midway = VW_REAL(0.5);
    vw_real slope = 0;
    if (shape == VW_GAUSSIAN) {
        const vw_real rate = vw_kernel_rate(weighing), near = (x - midway) * rate,
                      far = (x + midway) * rate;
        slope = VW_REAL(1.1283791670955126) * rate *
                (VW_MATH(exp)(-near * near) - VW_MATH(exp)(-far * far));
    } else if (shape >= VW_LANCZOS) {
        const vw_real radius = (vw_real)weighing->radius;
        slope = -vw_sinc_slope(x) * vw_sinc_window(shape, x / radius) -
                vw_sinc(x) * vw_sinc_window_slope(shape, x / radius) / radius;
    } else if (shape == VW_BSPLINE1) {
        slope = (vw_real)k > support->whole ? 1 : -1;
    } else if (shape != VW_NEAREST) {
        slope = vw_bspline(x - midway, shape - VW_BSPLINE0) -
                vw_bspline(x + midway, shape - VW_BSPLINE0);
    }
    return k < support->count ? slope : 0;
}

/* The slope of a normalised `weight`, given the sums of the raw weights and slopes. */
VW_FN vw_real vw_normalized_slope(vw_real slope, vw_real weight, vw_real weights, vw_real slopes)
{
    return (slope - weight * slopes) / weights;
}

#endif
