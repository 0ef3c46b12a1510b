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

/* cos(pi n) for a whole number. */
VW_FN vw_real vw_sign_of_turns(vw_real whole)
{
    return 2 * VW_MATH(rint)(whole / 2) == whole ? 1 : -1;
}

/* sin(pi x) / (pi x), which is exactly 1 or 0 at whole numbers. */
VW_FN vw_real vw_sinc(vw_real x)
{
    const vw_real whole = VW_MATH(rint)(x), rest = x - whole;
    return vw_small_sinc(rest) * (whole == 0 ? 1 : vw_sign_of_turns(whole) * rest / x);
}

/* cos(pi x) for |x| <= 1. */
VW_FN vw_real vw_cos_pi(vw_real x)
{
    const vw_real to_zero = VW_REAL(0.5) - VW_MATH(fabs)(x);
    return VW_PI * to_zero * vw_small_sinc(to_zero);
}

/* x times a ratio of polynomials in x squared, fitted by least squares up to where erf rounds to 1.
 * Errors are within 5e-7 in single precision, and 1e-15 in double. */
VW_FN vw_real vw_erf(vw_real x)
{
#if VW_REAL_IS_DOUBLE
    const double end = 5.75;
    const double above[] = {1.7445835466842898e-17, 2.3858915285266973e-14, 3.408838865374185e-12,
                            1.6881686756213113e-10, 6.649920429004697e-09,  1.6473810688726923e-07,
                            3.827822252134459e-06,  5.547469836511496e-05,  0.0008440882812703231,
                            0.0067539529346362735,  0.06568790041677951,    0.21762424132268968,
                            1.1283791670955126};
    const double below[] = {9.663333606657866e-16,
                            3.478973775111223e-13,
                            2.5388500684741222e-11,
                            1.1048161524106844e-09,
                            3.436163292815385e-08,
                            8.155096029061419e-07,
                            1.5157458904356912e-05,
                            0.00022169878354618628,
                            0.0025232989314681745,
                            0.021713162935568183,
                            0.1336136512340729,
                            0.5261977956247273,
                            1};
#else
    const float end = 4;
    const float above[] = {1.9748286e-06f, 0.000288042583f, 0.00400367993f,
                           0.0534675799f,  0.196249719f,    1.12837898f};
    const float below[] = {3.748091e-05f, 0.00121636901f, 0.015444488f,
                           0.116476737f,  0.507252944f,   1};
#endif
    x = x < -end ? -end : x > end ? end : x;
    vw_real numerator = above[0], denominator = below[0];
    VW_UNROLL
    for (int k = 1; k < (int)(sizeof above / sizeof *above); k++) {
        numerator = vw_fma(numerator, x * x, above[k]);
        denominator = vw_fma(denominator, x * x, below[k]);
    }
    return x * numerator / denominator;
}

/* Near 0 the plain formula cancels, so a Taylor series takes over. */
VW_FN vw_real vw_sinc_derivative(vw_real x)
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

#endif
