/* The sine and the error function, in forms that vectorise and that every device rounds alike. */
#ifndef VW_MATH_SPECIAL_H
#define VW_MATH_SPECIAL_H

#include "math/real.h"

#define VW_PI VW_REAL(3.14159265358979323846)

/* sin(pi x) / (pi x) for |x| <= 1/2, by its Taylor series. */
VW_FN vw_real vw_small_sinc(vw_real x)
{
    const vw_real square = VW_PI * VW_PI * x * x;
    vw_real sum = 1;
    VW_UNROLL
    for (int k = VW_REAL_IS_DOUBLE ? 9 : 6; k > 0; k--)
        sum = vw_fma(square * (-1 / (vw_real)(2 * k * (2 * k + 1))), sum, 1);
    return sum;
}

/* sin(pi x) / (pi x), which is exactly 1 or 0 at whole numbers. */
VW_FN vw_real vw_sinc(vw_real x)
{
    const vw_real whole = VW_MATH(rint)(x), rest = x - whole;
    const vw_real sign = 2 * VW_MATH(rint)(whole / 2) == whole ? 1 : -1;
    return vw_small_sinc(rest) * (whole == 0 ? 1 : sign * rest / x);
}

/* cos(pi x) for |x| <= 1. */
VW_FN vw_real vw_cos_pi(vw_real x)
{
    const vw_real to_zero = VW_REAL(0.5) - VW_MATH(fabs)(x);
    return VW_PI * to_zero * vw_small_sinc(to_zero);
}

/* In single precision, a rational function fitted to within 3e-8 up to 4, where erf reaches 1. */
VW_FN vw_real vw_erf(vw_real x)
{
#if VW_REAL_IS_DOUBLE
    return erf(x);
#else
    const float above[] = {1.9748286e-06f, 0.000288042583f, 0.00400367993f,
                           0.0534675799f,  0.196249719f,    1.12837898f};
    const float below[] = {3.748091e-05f, 0.00121636901f, 0.015444488f,
                           0.116476737f,  0.507252944f,   1};
    x = x < -4 ? -4 : x > 4 ? 4 : x;
    float numerator = above[0], denominator = below[0];
    VW_UNROLL
    for (int k = 1; k < 6; k++) {
        numerator = vw_fma(numerator, x * x, above[k]);
        denominator = vw_fma(denominator, x * x, below[k]);
    }
    return x * numerator / denominator;
#endif
}

#endif
